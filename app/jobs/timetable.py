"""When a job is due, by the rules of Debian's cron."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from delurk.model.errors import InputError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Timetable:
    cron: str
    zone: str = "UTC"

    def after(self, moment: float) -> float:
        """The first due time after `moment`, both in seconds since 1970."""
        start = datetime.fromtimestamp(moment, UTC).astimezone(ZoneInfo(self.zone))
        times = (time.timestamp() for time in CronSim(_NICKNAMES.get(self.cron, self.cron), start))
        # Asked during a repeated hour, CronSim answers with that hour's first pass, which is over.
        return next(time for time in times if time > moment)

    def show(self, moment: float) -> str:
        return f"{datetime.fromtimestamp(moment, ZoneInfo(self.zone)):%a %Y-%m-%d %H:%M:%S %Z}"


def check_cron(cron: str) -> None:
    try:
        Timetable(cron).after(datetime.now(UTC).timestamp())
    except CronSimError as error:
        raise InputError(
            f"{error} in {cron!r}. Write minute, hour, day, month and weekday: '30 2 * * mon-fri'."
        ) from None
    except StopIteration:
        raise InputError(f"{cron!r} never comes round. Check its day and month.") from None


def check_zone(zone: str) -> None:
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"There is no time zone {zone!r}. Write it as Europe/Berlin.") from None
