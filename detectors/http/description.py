"""The description of an HTTP detector: where a text goes, and where its score is in the answer."""

import hashlib
import ipaddress
import json
import math
import os
import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from detectors.http import HttpDetectorError
from detectors.http.values import leaves, map_strings, value_at

TEXT_PLACEHOLDER = "{text}"
ID_PLACEHOLDER = "{id}"


def _matching(pattern: str, problem: str) -> AfterValidator:
    """Return a check of a string. Its error does not quote the string, which might be a key in the wrong place."""

    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(problem)
        return value

    return AfterValidator(check)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    host = parts.hostname or ""
    is_plain_ascii = re.fullmatch(r"[!-~]+", url) and re.fullmatch(r"[\w.:-]+", host)
    if parts.scheme not in ("http", "https") or not is_plain_ascii or parts.port == 0:
        raise ValueError("must be an address, such as https://api.example.com/detect")
    if parts.scheme == "http" and not _is_loopback(host):
        raise ValueError("must start with https://, or the texts and the key would travel unencrypted")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("cannot hold a password, a query or a fragment. The key comes from the variable under [key]")
    return url


Url = Annotated[str, AfterValidator(_check_url)]
JsonPath = Annotated[
    str,
    _matching(r"[^.\[\]$]+(\.[^.\[\]]+)*", "must be keys and list positions joined by dots, such as documents.0.score"),
]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, hide_input_in_errors=True)


class Key(_Table):
    """Where the API key is found, and the header that carries it after any `prefix`, such as "Bearer "."""

    variable: Annotated[
        str, _matching(r"[A-Z_][A-Z0-9_]*", "must name an environment variable, in capitals, and not be the key itself")
    ]
    header: Annotated[str, _matching(r"[A-Za-z0-9_-]+", "must be a header's name, such as x-api-key")]
    prefix: Annotated[str, _matching(r"([!-~]+ ?)?", 'must be one word, such as "Bearer "')] = ""

    def read(self) -> str:
        """Return the key from the environment."""
        key = os.environ.get(self.variable, "").strip()
        if not key:
            raise HttpDetectorError(f"{self.variable} is not set. Put your API key in that environment variable.")
        if not (key.isascii() and key.isprintable()):
            raise HttpDetectorError(f"{self.variable} holds characters that an API key cannot have.")
        return key


class Task(_Table):
    """How to get the result from an API that answers a text with the id of a task.

    `url` is polled until the value at the path `state` is `succeeded` or `failed`. `id` is a path in the first answer,
    and `error` the path of the reason for a failure.
    """

    id: JsonPath
    url: Url
    state: JsonPath
    succeeded: str
    failed: str
    error: JsonPath | None = None
    poll_seconds: float = Field(0.5, gt=0, le=60)
    timeout_seconds: float = Field(300, gt=0)


class Description(_Table):
    """An HTTP detector. `body` is posted to `url` as JSON, with the text in place of the value "{text}"."""

    name: Annotated[str, _matching(r"[^\x00-\x1f\x7f-\x9f]{1,80}", "must be one line of at most 80 characters")]
    url: Url
    body: dict[str, JsonValue]
    score: JsonPath
    key: Key | None = None
    task: Task | None = None
    scale: Literal["probability", "percent", "logit", "raw"] = "probability"
    higher_is_machine: bool = True
    requests_per_minute: float = Field(60, ge=0.1)
    concurrency: int = Field(4, ge=1, le=64)
    max_characters: int | None = Field(None, ge=1)
    languages: list[str] | None = None

    @field_validator("body")
    @classmethod
    def _check_body(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        values = [value for _, value in leaves(body)]
        if [value for value in values if isinstance(value, str) and TEXT_PLACEHOLDER in value] != [TEXT_PLACEHOLDER]:
            raise ValueError(f'exactly one value must be "{TEXT_PLACEHOLDER}", with nothing around it')
        if any(isinstance(value, float) and not math.isfinite(value) for value in values):
            raise ValueError("JSON has no nan or inf")
        return body

    @model_validator(mode="after")
    def _check_task_url(self) -> Self:
        if self.task:
            polled, posted = urlsplit(self.task.url), urlsplit(self.url)
            if (polled.scheme, polled.netloc) != (posted.scheme, posted.netloc):
                raise ValueError("task.url: must be on the same server as url, since it is sent the key")
            if ID_PLACEHOLDER not in polled.path:
                raise ValueError(f"task.url: must hold {ID_PLACEHOLDER}, which stands for the task's id")
        return self

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_loopback(self) -> bool:
        return _is_loopback(self.host)

    @property
    def score_scale(self) -> Literal["probability", "logit", "raw"]:
        """The scale of what `score_in` returns."""
        return "probability" if self.scale == "percent" else self.scale

    def truncates(self, text: str) -> bool:
        """Return whether only the start of this text is sent."""
        return self.max_characters is not None and len(text) > self.max_characters

    def request_body(self, text: str) -> bytes:
        """Return the JSON that is posted for a text. It is the same however the description orders its keys."""
        sent = text[: self.max_characters]
        body = map_strings(self.body, lambda value: sent if value == TEXT_PLACEHOLDER else value)
        return json.dumps(body, sort_keys=True).encode()

    def request_hash(self, text: str) -> str:
        """Return the hash of the address and body that a text is sent with. The key has no part in it."""
        return hashlib.sha256(self.url.encode() + b"\n" + self.request_body(text)).hexdigest()

    def score_in(self, answer: JsonValue) -> float | None:
        """Return an answer's score, with a percentage as a probability. None if it has no finite number there."""
        value = value_at(answer, self.score)
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            return None
        return value / 100 if self.scale == "percent" else float(value)
