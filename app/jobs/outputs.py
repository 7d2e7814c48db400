"""File names with {date} or {time} in them, and the pruning of such files."""

import re
from datetime import datetime
from pathlib import Path

_FIELDS = {"{date}": ("%Y-%m-%d", r"\d{4}-\d\d-\d\d"), "{time}": ("%H%M%S", r"\d{6}")}


def dated(template: Path, moment: datetime) -> Path:
    name = template.name
    for field, (spelling, _) in _FIELDS.items():
        name = name.replace(field, moment.strftime(spelling))
    return template.with_name(name)


def prune(template: Path, keep: int) -> int:
    """Deletes all but the newest files that the template could have named. Gives their number."""
    pattern = re.escape(template.name)
    for field, (_, digits) in _FIELDS.items():
        pattern = pattern.replace(re.escape(field), digits)
    files = [file for file in template.parent.iterdir() if re.fullmatch(pattern, file.name)]
    surplus = sorted(files, key=lambda file: (file.stat().st_mtime, file.name))[:-keep]
    for file in surplus:
        file.unlink()
    return len(surplus)
