"""Reading settings from environment variables. An error names the variable, and never repeats an address in it."""

import math
import os
import re
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

import dj_database_url

from evaluator.errors import InputError

ESCAPING = "In a password, write / as %2F, # as %23, ? as %3F and [ as %5B."


class MailServer(NamedTuple):
    host: str
    port: int
    user: str
    password: str
    is_smtps: bool


def number[Number: (int, float)](name: str, kind: type[Number], default: Number, *, allow_zero: bool = True) -> Number:
    """Read a number that is not negative. An empty variable counts as unset."""
    if not (text := os.environ.get(name, "").strip()):
        return default
    what = f"{'a whole' if kind is int else 'a'} number {'of 0 or more' if allow_zero else 'above 0'}"
    refusal = InputError(f"{name} must be {what}, not {text!r:.40}.")
    try:
        value = kind(text)
    except ValueError:
        raise refusal from None
    if math.isnan(value) or value < 0 or (value == 0 and not allow_zero):
        raise refusal
    return value


def choice(name: str, *choices: str) -> str:
    """Read one of `choices`, in any case. The first is the default."""
    if (value := os.environ.get(name, "").strip().lower() or choices[0]) not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}.")
    return value


def public_url() -> str:
    """Read DETECTBOARD_URL, and spell it as a browser spells an origin."""
    if not (text := os.environ.get("DETECTBOARD_URL", "").strip().rstrip("/")):
        return ""
    url, usual_ports = _split(text), {"http": 80, "https": 443}
    if not (url and url.scheme in usual_ports and re.fullmatch(r"\w+://([\w.-]+|\[[\w:]+\])(:\d+)?", text)):
        raise InputError("DETECTBOARD_URL must be like https://board.example.org, with its scheme and with no path.")
    try:
        host = url.netloc.lower().removesuffix(f":{usual_ports[url.scheme]}").encode("idna").decode()
    except UnicodeError:
        raise InputError("DETECTBOARD_URL does not hold a valid host name.") from None
    return f"{url.scheme}://{host}"


def mail_server() -> MailServer | None:
    """Read DETECTBOARD_MAIL_URL. The host follows the last @, so a password needs no escaping but for %."""
    if not (text := os.environ.get("DETECTBOARD_MAIL_URL", "").strip()):
        return None
    scheme, _, rest = text.partition("://")
    credentials, _, address = rest.rpartition("@")
    user, _, password = credentials.partition(":")
    url = _split(f"{scheme}://{address}")
    if not (url and url.scheme in ("smtp", "smtps") and url.hostname):
        raise InputError("DETECTBOARD_MAIL_URL must be like smtps://user:password@host:465, or begin with smtp://.")
    if not unquote(credentials).isascii():
        raise InputError("The user and password in DETECTBOARD_MAIL_URL must be ASCII. Write a % in them as %25.")
    is_smtps = url.scheme == "smtps"
    return MailServer(url.hostname, url.port or (465 if is_smtps else 587), unquote(user), unquote(password), is_smtps)


def database() -> dj_database_url.DBConfig | None:
    if not (text := os.environ.get("DATABASE_URL", "").strip()):
        return None
    refusal = InputError(f"DATABASE_URL must be like postgresql://user:password@host/name. {ESCAPING}")
    if not text.startswith("sqlite:") and not _is_service_url(text):
        raise refusal
    try:
        return dj_database_url.parse(text, conn_max_age=60, conn_health_checks=True)
    except ValueError:
        raise refusal from None


def broker_url() -> str:
    text = os.environ.get("CELERY_BROKER_URL", "")
    if text and not all(map(_is_service_url, re.split(r";(?=\w+://)", text))):  # Celery takes a list of fallbacks
        raise InputError(f"CELERY_BROKER_URL must be like redis://:password@host:6379/0. {ESCAPING}")
    return text


def _is_service_url(text: str) -> bool:
    """Whether it has a scheme, and no password that would be read in part as a host or a name, and so be logged."""
    url = _split(text)
    return url is not None and "://" in text and "@" not in url.path + url.fragment + url.query.partition("=")[0]


def _split(text: str) -> SplitResult | None:
    try:
        url = urlsplit(text)
        url.port  # noqa: B018  # it is checked only when read
    except ValueError:
        return None
    return url
