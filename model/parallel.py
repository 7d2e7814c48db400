"""Independent pieces of work (windows, topics, targets), run here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

from delurk.model import progress

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

Executor: TypeAlias = Callable[[Callable[[Any, Any], Any], Any, Sequence[Any]], Iterable[Any]]


def _one_by_one(
    work: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]
) -> Iterator[Any]:
    return (work(shared, item) for item in items)


_executor: ContextVar[Executor] = ContextVar("executor", default=_one_by_one)


def spread(
    label: str, work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> list[Result]:
    """`work(shared, item)` for each item, in order. All three must be picklable."""
    results = []
    with progress.task(label, len(items)) as advance:
        for result in _executor.get()(work, shared, items):
            results.append(result)
            advance(1)
    return results


@contextmanager
def running_on(executor: Executor) -> Iterator[None]:
    token = _executor.set(executor)
    try:
        yield
    finally:
        _executor.reset(token)
