"""The way for Windows and macOS: pip, with no checkout and no make."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.databases import stop_server

CHECKOUT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_after_pip_installs_the_last_commit(source, tmp_path):
    wanted = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        subprocess.run(
            [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, wanted],
            check=True,
        )
        (wanted,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([scripts / "pip", "install", "-q", wanted], check=True)
    try:
        demo = subprocess.run(
            [scripts / "delurk", "demo"], cwd=tmp_path, capture_output=True, text=True
        )
        assert demo.returncode == 0, demo.stderr
        assert "The top lurkers" in demo.stdout
        report = [scripts / "delurk", "--workspace", "delurk-demo", "report"]
        assert subprocess.run(report, cwd=tmp_path).returncode == 0
    finally:
        stop_server(tmp_path.resolve() / "delurk-demo")
