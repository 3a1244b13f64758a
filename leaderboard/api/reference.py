"""The API's documentation, as one of the site's own pages, written from its OpenAPI schema."""

import json
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import NinjaAPI
from ninja.openapi.docs import DocsBase

from evaluator.records import Json


class Field(NamedTuple):
    """A parameter, or a key of a JSON object. `objects` names the schemas that its `type` refers to."""

    name: str
    type: str
    objects: list[str]
    description: str
    is_required: bool
    default: str


class Operation(NamedTuple):
    """One method on one path. `answers` gives, for each status of success, the schemas of its body."""

    id: str
    tag: str
    method: str
    path: str
    description: str
    needs_token: bool
    parameters: list[Field]
    media_type: str
    body: list[Field]
    answers: dict[int, list[str]]


class ReferencePage(DocsBase):
    """Takes the place of Swagger UI, which needs JavaScript and fails the check of accessibility."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        openapi = api.get_openapi_schema(path_params=kwargs)
        schemas = openapi["components"]["schemas"]
        operations = [
            _operation(method, path, operation, schemas)
            for path, methods in openapi["paths"].items()
            for method, operation in methods.items()
        ]
        tags = list(dict.fromkeys(operation.tag for operation in operations))
        context = {
            "description": api.description,
            "schema_url": self.get_openapi_url(api, kwargs),
            "operations": sorted(operations, key=lambda operation: tags.index(operation.tag)),
            "objects": [(name, each.get("description", ""), _fields(each)) for name, each in sorted(schemas.items())],
        }
        return render(request, "api/reference.html", context)


def _operation(method: str, path: str, operation: Json, schemas: Json) -> Operation:
    contents: dict[str, Json] = operation.get("requestBody", {}).get("content") or {"": {}}
    media_type, content = next(iter(contents.items()))
    body = content.get("schema", {})
    return Operation(
        id=operation["operationId"],
        tag=operation["tags"][0],
        method=method.upper(),
        path=path,
        description=operation.get("description", ""),
        needs_token="security" in operation,
        parameters=[_field(each["name"], each["schema"], each["required"]) for each in operation["parameters"]],
        media_type=media_type,
        body=_fields(schemas[_type_of(body)] if "$ref" in body else body),
        answers={status: _objects_in(answer) for status, answer in operation["responses"].items()},
    )


def _fields(schema: Json) -> list[Field]:
    required = schema.get("required", [])
    return [_field(name, each, name in required) for name, each in schema.get("properties", {}).items()]


def _field(name: str, schema: Json, is_required: bool) -> Field:
    default = json.dumps(schema["default"]) if schema.get("default") else ""
    return Field(name, _type_of(schema), _objects_in(schema), schema.get("description", ""), is_required, default)


def _type_of(schema: Json) -> str:
    """Put a JSON Schema in a few words.

    >>> _type_of({"anyOf": [{"type": "array", "items": {"$ref": "#/components/schemas/Entry"}}, {"type": "null"}]})
    'list of Entry or null'
    """
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        return " or ".join(map(_type_of, schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "prefixItems" in schema:
        return f"[{', '.join(map(_type_of, schema['prefixItems']))}]"
    if schema.get("items"):
        return f"list of {_type_of(schema['items'])}"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"object of {_type_of(values)}"
    name = schema.get("format") or schema.get("type") or "anything"
    return "file" if name == "binary" else name


def _objects_in(part: object) -> list[str]:
    """List the schemas that a part of the document refers to."""
    if isinstance(part, dict):
        return [_type_of(part)] if "$ref" in part else _objects_in(list(part.values()))
    return [name for each in part for name in _objects_in(each)] if isinstance(part, list) else []
