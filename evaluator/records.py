"""The base of every typed record that is stored as JSON."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

Json = dict[str, Any]


class Record(BaseModel):
    """An immutable record that is written back as it was read: with no key added, and none lost."""

    model_config = ConfigDict(frozen=True, extra="allow", populate_by_name=True)

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        return cls.model_validate(stored)

    def to_json(self) -> Json:
        return self.model_dump(mode="json", exclude_unset=True, by_alias=True)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return self.model_copy(update=changes)


def explain(error: ValidationError) -> str:
    """Describe the first few faults in a record, each with its place."""
    problems = [(".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")) for e in error.errors()[:5]]
    return "; ".join(f"{place}: {message}" if place else message for place, message in problems)
