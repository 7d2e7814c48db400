"""The kinds of value in a jobs file, each with its check."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from delurk.api.export import check_destination
from delurk.model.errors import InputError
from delurk.model.times import Moment, shift, to_millis

_SET_BY_DELURK = ("origin", "skipped_file")


class Table(BaseModel):
    """A TOML table. A field that is a dataclass of options lends its keys to the table itself."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def groups(cls) -> dict[str, list[str]]:
        return {
            name: [
                option.name
                for option in fields(field.annotation)
                if option.name not in (*cls.model_fields, *_SET_BY_DELURK)
            ]
            for name, field in cls.model_fields.items()
            if is_dataclass(field.annotation)
        }

    @classmethod
    def known_keys(cls) -> list[str]:
        groups = cls.groups()
        return [key for name in cls.model_fields for key in groups.get(name, [name])]

    @model_validator(mode="before")
    @classmethod
    def _group(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        rest = dict(given)
        return {
            name: {key: rest.pop(key) for key in keys if key in rest}
            for name, keys in cls.groups().items()
        } | rest

    def options(self, *without: str) -> dict[str, Any]:
        """The keys that differ from their defaults, as keywords for the API."""
        given = self.model_dump(exclude_defaults=True)
        for name in self.groups():
            given |= given.pop(name, {})
        return {key: value for key, value in given.items() if key not in without}


def checked_by(check: Callable[[Any], object]) -> AfterValidator:
    def validate(value: Any) -> Any:
        check(value)
        return value

    return AfterValidator(validate)


def _located(path: Path, info: ValidationInfo) -> Path:
    assert info.context
    return Path(info.context["folder"], path.expanduser())


def _check_folder(path: Path) -> None:
    if not path.is_dir():
        raise InputError(f"There is no folder {path}. Make it, or name another.")


def ending_in(*extensions: str) -> AfterValidator:
    return checked_by(lambda path: check_destination(path, extensions))


one_or_many = BeforeValidator(lambda value: value if isinstance(value, list) else [value])

Located = Annotated[Path, AfterValidator(_located)]
Folder = Annotated[Located, checked_by(_check_folder)]
Length = Annotated[str, checked_by(lambda length: shift(0, length))]
When = Annotated[Moment, checked_by(to_millis)]
Count = Annotated[int, Field(ge=1, le=10**9, strict=True)]
Seconds = Annotated[float, Field(ge=0, le=86_400, strict=True)]
# An id that is all digits is often written without quotes.
Names = Annotated[list[Annotated[str, Field(coerce_numbers_to_str=True)]], one_or_many]
