"""Pinning an HTTP detector, from the TOML file that describes it."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from detectors.http import ENTRY
from detectors.http.description import Description
from evaluator.errors import InputError
from evaluator.packages.languages import parse_languages
from evaluator.packages.spec import Spec
from evaluator.records import explain

MAX_DESCRIPTION_BYTES = 2**16


def pin_http(path: Path) -> Spec:
    """Return the spec of the detector that a file describes. It holds the whole description, and never the key."""
    description = read_description(path)
    options = description.model_dump(mode="json", exclude_none=True)
    return Spec("http", entry=ENTRY, options=options, languages=declared_languages(description))


def declared_languages(description: Description) -> list[str]:
    """Return the codes of the languages that a description names."""
    return parse_languages(",".join(description.languages or []))


def read_description(path: Path) -> Description:
    """Read and validate a description. Any fault is an `InputError` that names the file."""
    try:
        if path.stat().st_size > MAX_DESCRIPTION_BYTES:
            raise InputError(f"{path} is too large for a description. The limit is {MAX_DESCRIPTION_BYTES // 1024} KB.")
        return parse_description(path.read_text(encoding="utf-8-sig"), str(path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def parse_description(toml: str, origin: str) -> Description:
    """Validate a description. Any fault is an `InputError` that begins with `origin`."""
    try:
        description = Description.model_validate(tomllib.loads(toml))
        declared_languages(description)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{origin} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problems = explain(error).replace("Extra inputs are not permitted", "there is no such key")
        raise InputError(f"{origin}: {problems.replace('Field required', 'this key is missing')}.") from None
    except InputError as error:
        raise InputError(f"{origin}: languages: {error}") from None
    return description
