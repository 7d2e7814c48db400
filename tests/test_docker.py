"""No Docker engine is needed: the compose file's own commands run here, on an outside Neo4j."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from delurk.graphdb.connection import Connection
from delurk.graphdb.server.java import NEO4J_JARS
from tests.databases import spawn
from tests.servers import outside_server
from tests.waiting import ended_afterwards, wait_for

DOCKER = Path(__file__).parents[1] / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]


def test_the_files_are_safe_by_default():
    assert re.findall(r"^USER (\S+)", (DOCKER / "Dockerfile").read_text(), re.M) == ["10001"]
    assert f"/neo4j-{SERVICES['neo4j']['image'].partition(':')[2]}.jar" in NEO4J_JARS.read_text()
    for service in SERVICES.values():
        assert service["healthcheck"]["test"]
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        for name, value in service["environment"].items():
            if re.search("PASSWORD|AUTH|TOKEN", name):
                assert re.search(r"\$\{\w+:\?", value), f"{name} has a default"


def neo4j_settings():
    """As the image reads its environment: `_` is a dot, and `__` an underscore."""
    return {
        name.removeprefix("NEO4J_").replace("_", ".").replace("..", "_"): re.sub(
            r"\$\{\w+:-(.*)\}", r"\1", value
        )
        for name, value in SERVICES["neo4j"]["environment"].items()
        if name != "NEO4J_AUTH"
    }


@pytest.mark.slow
def test_the_services_commands_and_health_checks_work(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    places = {"/jobs/": f"{tmp_path}/", "/tmp/alive": f"{tmp_path}/alive", "8050": port}

    def here(text):
        return re.sub("|".join(places), lambda found: places[found[0]], text)

    def is_healthy(service):
        check = here(SERVICES[service]["healthcheck"]["test"])
        return subprocess.run(check, shell=True, env=env, capture_output=True).returncode == 0

    for folder in ("inbox", "out"):
        (tmp_path / folder).mkdir()
    events = tmp_path / "inbox" / "interactions-1.csv"
    events.write_text("actor,owner,time\nann,bo,2026-03-01\ncy,bo,2026-03-02\n")
    os.utime(events, (0, 0))
    jobs = (DOCKER / "jobs.toml").read_text()
    (tmp_path / "jobs.toml").write_text(jobs.replace('"0 * * * *"', '"*/5 * * * * *"'))

    with outside_server(tmp_path / "neo4j", settings=neo4j_settings()) as address:
        env = os.environ | {
            "DELURK_URI": address.uri,
            "NEO4J_PASSWORD": address.password,
            "DELURK_TOKEN": "a token of mine",
            "DELURK_CACHE": str(tmp_path / "cache"),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        assert not is_healthy("scheduler") and not is_healthy("web")
        scheduler, web = (
            spawn(*map(here, SERVICES[name]["command"]), env=env, cwd=tmp_path)
            for name in ("scheduler", "web")
        )
        with ended_afterwards(scheduler), ended_afterwards(web):
            wait_for(lambda: is_healthy("scheduler") and is_healthy("web"))
            assert any("hourly: succeeded" in line for line in scheduler.stderr)
            assert httpx.get(f"http://127.0.0.1:{port}/").status_code == 401
            weekly = spawn("run", tmp_path / "jobs.toml", "--job", "weekly", env=env)
            assert weekly.wait() == 0, weekly.stderr.read()
            for service in (scheduler, web):
                service.terminate()
                assert service.wait(60) == 0
        connection = Connection(address)
        assert connection.read("snapshot/counts")[0]["interactions"] == 2
        connection.close()
    assert (tmp_path / "out" / "report.html").exists()
    assert not (tmp_path / ".delurk").exists()
