import hashlib

import pytest

from delurk.graphdb.server.jars import fetch_jars
from delurk.graphdb.server.java import jar_folder
from delurk.model.errors import DelurkError
from tests.mirror import maven_mirror


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    lines = []
    for name in ("a.jar", "b.jar"):
        (tmp_path / name).write_text(name)
        lines.append(f"{hashlib.sha256(name.encode()).hexdigest()} 5 org/x/1/{name}\n")
    manifest = tmp_path / "small.sha256"
    manifest.write_text("".join(lines))
    with maven_mirror(tmp_path) as (url, asked):
        monkeypatch.setenv("DELURK_MAVEN_MIRROR", url)
        monkeypatch.setenv("DELURK_CACHE", str(tmp_path / "cache"))
        yield manifest, asked


def test_only_missing_or_cut_jars_are_fetched(mirror):
    manifest, asked = mirror
    folder = fetch_jars(manifest)
    (folder / "b.jar").write_text("b")
    fetch_jars(manifest)
    assert sorted(asked) == ["/maven/org/x/1/a.jar", *["/maven/org/x/1/b.jar"] * 2]
    assert (folder / "b.jar").read_text() == "b.jar"


def test_a_jar_with_another_checksum_is_not_kept(mirror, tmp_path):
    (tmp_path / "a.jar").write_text("other")
    with pytest.raises(DelurkError, match="pinned checksum"):
        fetch_jars(mirror[0])
    assert not (jar_folder(mirror[0]) / "a.jar").exists()
