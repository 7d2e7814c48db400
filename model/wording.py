"""Numbers in sentences."""


def quantity(count: int, noun: str) -> str:
    """Such as "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
