"""The unlabelled texts that an organiser gives to entrants, who send back a score for each."""

import hmac
import json
from collections.abc import Iterable
from typing import IO


def handout_id(secret: str, split: str, text: str) -> str:
    """Return a text's id in a handout. It is a keyed hash of the text, so it says nothing of a label or a group."""
    digest = hmac.digest(secret.encode(), f"handout {split}\n{text}".encode(), "sha256")
    return f"{split}-{digest.hex()[:16]}"


def write_handout(out: IO[str], secret: str, split: str, texts: Iterable[str]) -> None:
    """Write JSON Lines of `id` and `text`, in the order of the ids.

    Each text comes once, since the number of suites that hold it could tell its class.
    """
    text_by_id = {handout_id(secret, split, text): text for text in texts}
    for text_id in sorted(text_by_id):
        out.write(json.dumps({"id": text_id, "text": text_by_id[text_id]}) + "\n")
