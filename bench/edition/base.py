"""What every part of an edition is built on."""

from dataclasses import fields
from typing import Annotated, TypeVar, cast, dataclass_transform

from pydantic import BaseModel, ConfigDict, Field
from pydantic.dataclasses import dataclass

# Every string is scrubbed unless its field has this mark, which is for bench's own words.
VERBATIM = "verbatim"
Identifier = Annotated[str, Field(pattern=r"^[a-z0-9_]*$"), VERBATIM]
PageName = Annotated[str, Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$"), VERBATIM]
RunIds = Annotated[list[Identifier], VERBATIM]


_Part = TypeVar("_Part")
_STRICT = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)


class Public(BaseModel):
    """A whole file of `results/published/`."""

    model_config = ConfigDict(frozen=True, **_STRICT)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(Field,))
def part(kind: type[_Part]) -> type[_Part]:
    """A part of an edition. A site may hold a million, and slots keep them small and quick."""
    return cast(
        "type[_Part]", dataclass(frozen=True, slots=True, kw_only=True, config=_STRICT)(kind)
    )


def field_names(kind: type) -> set[str]:
    """The fields of a part, which are all that may be copied from its record."""
    return {field.name for field in fields(kind)}
