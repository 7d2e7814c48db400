"""Rows that can't be read: where they are, what is wrong, and what to do about it."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from delurk.model.arrays import Bools
from delurk.model.errors import InputError


@dataclass(frozen=True)
class Problem:
    fact: str  # completes "the value ..."
    remedy: str


Faults: TypeAlias = list[tuple[Problem, Bools]]


class BadRow(NamedTuple):
    place: int
    column: str  # empty if the whole row is at fault
    value: str
    problem: Problem
    row: str

    def describe(self, source: str, unit: str) -> str:
        column = f", column {self.column}" if self.column else ""
        value = shown(self.value) if self.value else "the cell"
        return (
            f"{source}, {unit} {self.place}{column}: "
            f"{value} {self.problem.fact}. {self.problem.remedy}"
        )

    def error(self, source: str, unit: str) -> InputError:
        return InputError(f"{self.describe(source, unit)} --skip-bad-rows leaves such rows out.")


def shown(value: str) -> str:
    return repr(value if len(value) <= 80 else value[:77] + "...")
