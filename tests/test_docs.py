import re
from pathlib import Path

import pytest
from typer.main import get_command

from delurk.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield pytest.param(" ".join((*words, name)), command, id="-".join((*words, name)))


@pytest.mark.parametrize(("name", "command"), list(commands(get_command(app))))
def test_every_command_and_option_is_in_the_manual(name, command):
    assert f"`{name}" in (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    for parameter in command.params:
        names = [
            each for each in (*parameter.opts, *parameter.secondary_opts) if each.startswith("--")
        ]
        assert not names or any(re.search(rf"{each}(?![\w-])", MANUAL) for each in names), names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_page_is_listed_and_its_links_lead_somewhere(page):
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
