# ruff: noqa: F811
import os
import re
import signal
import sys

import pexpect
import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from delurk.console.completion import GraphCompleter
from delurk.console.session import Session
from tests.console.club import ENDLESS, club, is_endless_running  # noqa: F401
from tests.waiting import wait_for

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a pty")
UP, PROMPT_STARTS = "\x1b[A", "\x1b[?2004h"


class Terminal:
    def __init__(self):
        env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        env = {name: value for name, value in env.items() if name not in ("LINES", "COLUMNS")}
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "delurk", "console"],
            env=env,
            dimensions=(24, 100),
            encoding="utf-8",
            timeout=30,
            # A background job's children would ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.child.delaybeforesend = None
        self.until(PROMPT_STARTS)

    def until(self, text):
        self.child.expect_exact(text)
        return self.child.before

    def type(self, keys, until=PROMPT_STARTS):
        """What the screen is sent, by default up to the next prompt."""
        self.child.send(keys)
        return self.until(until)

    def leave(self):
        self.type("\x04", pexpect.EOF)
        self.child.close()
        return self.child.exitstatus


@pytest.fixture
def terminal(club):
    opened = Terminal()
    yield opened
    opened.child.close(force=True)


def test_editing_completion_errors_paging_and_history(terminal):
    terminal.type("MATCH (u:User {name: 'Ada O", "Neil")  # the menu offers her
    terminal.type("\t", "Neil'")
    assert re.search(r"\x1b\[[\d;]*34[\d;]*mRETURN", terminal.type("})\rRETURN 'x", "'x"))
    assert "\nxada" in terminal.type("' + u.id AS who;\r")

    lines = terminal.type("RETURN 1,\r  nobody\r\r").splitlines()
    place = lines.index("line 2, column 3:   nobody")
    assert lines[place + 1] == "                    ^"
    assert "add --write" in terminal.type("CREATE ();\r")
    assert ":export FILE" in terminal.type(":help\r")

    first = terminal.type("UNWIND range(1001, 1100) AS n RETURN 'n' + n;\r", "q: stop --")
    assert "n1020" in first and "n1021" not in first
    assert "n1042" in terminal.type(" ", "q: stop --")
    rest = terminal.type("q")
    assert "100 rows in" in rest and "n1043" not in rest

    terminal.type("RETURN 6 * 7 * 1010 + 'x' AS remembered;\r")
    assert terminal.leave() == 0
    again = Terminal()
    again.type(UP, "remembered")
    assert "42420x" in again.type("\r")
    assert again.leave() == 0


def test_ctrl_c_ends_the_query_on_the_server_and_keeps_the_prompt(terminal, club):
    terminal.child.send(f"\x1b[200~{ENDLESS};\x1b[201~\r")  # pasted
    wait_for(lambda: is_endless_running(club))
    assert "Cancelled." in terminal.type("\x03")
    assert not is_endless_running(club)
    assert "\nstill here" in terminal.type("RETURN 'still' + ' here' AS state;\r")


def test_what_tab_offers(club):
    completer = GraphCompleter(Session(club, print))
    for typed, offered in {
        "MATCH (u:Us": ["User"],
        "MATCH ()-[:FOL": ["FOLLOWS"],
        "MATCH (u) RETURN u.nam": ["name"],
        "MATCH (u {nam": ["name"],
        "MATCH (u) ret": ["RETURN"],
        "MATCH (u {id: 'neil": ["ada'"],
        "MATCH (u) WHERE u.name = 'neil": ["Ada O\\'Neil'"],
        "MATCH (p {text: 'neil": [],
        ":sch": [":schema"],
        ":queries run time": ["timeline"],
        ":queries run timeline neil": ["ada"],
    }.items():
        found = completer.get_completions(Document(typed), CompleteEvent(completion_requested=True))
        assert [each.text for each in found] == offered, typed
