"""Describing a Django form in OpenAPI, since submissions are read by the pages' forms and not by schemas."""

from typing import Any, cast

from django import forms

from evaluator.records import Json
from leaderboard.web.forms.submissions import ClassesField, SourcesField


def request_body(form: type[forms.Form]) -> Json:
    """Return the part of an OpenAPI operation that documents a form's fields, but for those that only its page uses."""
    fields = {name: field for name, field in form.base_fields.items() if field.help_text or not field.widget.is_hidden}
    schema = {
        "type": "object",
        "properties": {name: _field_schema(field) for name, field in fields.items()},
        "required": [name for name, field in fields.items() if field.required],
    }
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


def _field_schema(field: forms.Field) -> Json:
    """Return the JSON Schema of one field."""
    if isinstance(field, ClassesField):
        return {"type": "array", "items": {"type": "string"}, "description": "Class numbers, or none."}
    if isinstance(field, SourcesField):
        return {"type": "array", "items": {"type": "string"}, "description": "The release's sources, or none."}
    schema: Json = {"type": "boolean" if isinstance(field, forms.BooleanField) else "string"}
    if isinstance(field, forms.FileField):
        schema["format"] = "binary"
    elif type(field) is forms.ChoiceField:
        schema["enum"] = [value for value, _ in cast(Any, field.choices)]
    if getattr(field.widget, "allow_multiple_selected", False):
        schema = {"type": "array", "items": schema}
    return schema | {"description": str(field.help_text)}
