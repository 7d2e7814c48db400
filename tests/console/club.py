"""A community small enough to know every answer: `from tests.console.club import club`."""

import pytest

from tests.builders import batch

ENDLESS = (
    "UNWIND range(1, 100000) AS a UNWIND range(1, 1000000) AS b "
    "WITH a, b WHERE a + b < 0 RETURN count(*) AS endless"
)


@pytest.fixture
def club(community):
    """Ada follows Bo, who follows back and follows 42. Cy follows 42 too."""
    users = [{"user": "ada", "name": "Ada O'Neil"}, {"user": "bo", "name": "Bo"}]
    follows = [
        ("ada", "bo", "2026-01-01"),
        ("bo", "ada", "2026-01-02T03:04:05.678"),
        ("bo", "42", "2026-01-03"),
        ("cy", "42", "2026-01-04"),
    ]
    community.add([batch(users=users, follows=follows)])
    return community


def is_endless_running(community):
    running = community.query("SHOW TRANSACTIONS YIELD currentQuery")["currentQuery"]
    return running.str.contains("AS endless").any()
