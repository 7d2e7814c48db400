"""Prints the jars that Maven resolves for some artifacts, each with its SHA-256 sum and size.

    python tools/pin_jars.py org.neo4j:neo4j:2026.08.1 > graphdb/server/neo4j.sha256

It needs Maven, whose choice of versions is the one that Neo4j is built with.
"""

import hashlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>pin</groupId><artifactId>pin</artifactId><version>1</version>
<dependencies>{}</dependencies></project>"""
DEPENDENCY = (
    "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
)
RESOLVED = re.compile(r"([\w.-]+):([\w.-]+):jar:.*?:(?:compile|runtime):(.*?\.jar)")


def main(coordinates):
    with tempfile.TemporaryDirectory() as folder:
        dependencies = "".join(DEPENDENCY.format(*each.split(":")) for each in coordinates)
        Path(folder, "pom.xml").write_text(POM.format(dependencies))
        options = [
            "-DincludeScope=runtime",
            "-DoutputAbsoluteArtifactFilename",
            "-DoutputFile=list",
        ]
        subprocess.run(
            ["mvn", "-q", "-B", "dependency:list", *options],
            cwd=folder,
            check=True,
            stdout=sys.stderr,
        )
        resolved = RESOLVED.findall(Path(folder, "list").read_text())
    for group, artifact, file in sorted(resolved):
        jar = Path(file)
        path = "/".join([*group.split("."), artifact, jar.parent.name, jar.name])
        print(hashlib.sha256(jar.read_bytes()).hexdigest(), jar.stat().st_size, path)


if __name__ == "__main__":
    main(sys.argv[1:])
