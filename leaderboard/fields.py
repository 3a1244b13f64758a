"""A JSON column that holds a typed record."""

from typing import Any, Protocol, Self

from django.db import models
from django.db.models.fields.json import KeyTransform

from evaluator.records import Json


class Storable(Protocol):
    @classmethod
    def from_json(cls, stored: Json) -> Self: ...

    def to_json(self) -> Json: ...


class RecordField(models.JSONField):
    """Reads and writes instances of `record`. To the database, to migrations and to backups it is plain JSON."""

    def __init__(self, *args: Any, record: type[Storable], **options: Any) -> None:
        self.record = record
        super().__init__(*args, **options)

    def deconstruct(self) -> Any:
        name, _, args, options = super().deconstruct()
        return name, "django.db.models.JSONField", args, options

    def clone(self) -> Any:
        _, _, args, options = self.deconstruct()
        return models.JSONField(*args, **options)

    def get_default(self) -> Any:
        return self.record.from_json(super().get_default()) if self.has_default() else None

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        stored = super().from_db_value(value, expression, connection)
        is_one_key = isinstance(expression, KeyTransform)  # as in values("provenance__device")
        return stored if stored is None or is_one_key else self.record.from_json(stored)

    def get_prep_value(self, value: Any) -> Any:
        return super().get_prep_value(value.to_json() if isinstance(value, self.record) else value)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.get_prep_value(self.value_from_object(obj))


def record_field(record: type[Storable], **options: Any) -> Any:
    """Declare a `RecordField`, as in `manifest: Manifest = record_field(Manifest)`."""
    return RecordField(record=record, **options)
