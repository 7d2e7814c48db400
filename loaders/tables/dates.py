"""Reads what is left of a time once its clock is cut out: a date and perhaps a zone."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import lru_cache
from typing import TypeAlias

from delurk.loaders.reading import DATE_ORDERS
from delurk.model.errors import InputError
from delurk.model.times import to_millis

CLOCK = "@"  # stands where the clock stood

Readings: TypeAlias = Mapping[str, int]  # by date order

ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
# Hours east of UTC. CST, IST and BST are left out: each names several zones.
_ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONE = re.compile(
    rf"{CLOCK}\s*(?:(?:utc|gmt)?\s*([+-])(\d\d?):?([0-5]\d)?(?!\d)(?:\s*(?:[(\[].*[)\]]|[a-z]+))?"
    rf"|\(?({'|'.join(_ZONES)})\b\)?|)"
)
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|at|of)\b"
    r"|(?<=\d)(?:st|nd|rd|th|t)\b"
)


@lru_cache(maxsize=100_000)
def day_starts(text: str) -> Readings:
    """When the day begins, under each order of day, month and year that makes it a date."""
    hours = 0.0
    if zone := _ZONE.search(text):
        if zone[1]:
            hours = (int(zone[2]) + int(zone[3] or 0) / 60) * (1 if zone[1] == "+" else -1)
        else:
            hours = _ZONES.get(zone[4], 0)
        text = f"{text[: zone.start()]} {text[zone.end() :]}"
    parts = re.findall(r"[0-9]+|[a-z]+|[^\s,./\-年月日]", _FILLER.sub(" ", text))
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    if len(parts) != 3 or abs(hours) > 14:
        return {}
    days = {order: _day(dict(zip(order, parts, strict=True))) for order in DATE_ORDERS}
    starts = {
        order: to_millis(day) - round(hours * 3_600_000) for order, day in days.items() if day
    }
    if len(parts[0]) == 4 or not (parts[0] + parts[1]).isdigit():
        # The year first, or a month in words, leaves no doubt: 03-Mar-26 is in 2026.
        return dict.fromkeys(DATE_ORDERS, next(iter(starts.values()))) if starts else {}
    return starts


def depends_on_order(day: Readings) -> bool:
    return len({day.get(order) for order in DATE_ORDERS}) > 1


def settle_order(doubts: Sequence[tuple[str, Readings]], source: str) -> str:
    """The one order that fits all of a file's dates. Each comes with words on where it stands."""
    orders, narrowed_by = list(DATE_ORDERS), ""
    for where, day in doubts:
        fitting = [order for order in orders if order in day]
        if not fitting:
            raise InputError(
                f"{source} writes dates in two orders: {narrowed_by} is {' or '.join(orders)}, "
                f"but {where} is {' or '.join(day)}. Correct it, or give --date-order."
            )
        if fitting != orders:
            orders, narrowed_by = fitting, where
    for where, day in doubts:
        if len({day[order] for order in orders}) > 1:
            choices = " or ".join(
                f"--date-order {order} ({ORDER_WORDS[order]})" for order in orders
            )
            swapped = "day and month" if "mdy" in orders else "day and year"
            raise InputError(f"{source}, {where}: {swapped} could be swapped. Add {choices}.")
    return orders[0]


def _day(parts: dict[str, str]) -> date | None:
    try:
        year = int(parts["y"])
        if len(parts["y"]) == 2:
            year += 2000 if year < 69 else 1900
        elif len(parts["y"]) != 4:
            return None
        return date(year, _MONTH_NUMBERS.get(parts["m"]) or int(parts["m"]), int(parts["d"]))
    except (ValueError, OverflowError):
        return None
