"""Requests to an OpenAI-compatible server."""

import time
from typing import Any

import httpx2

PAUSES = (0, 1, 4, 15)  # seconds before each try


class EndpointError(Exception):
    """The server gave no usable answer. The message says what it did instead."""


def connect(key: str | None) -> httpx2.Client:
    return httpx2.Client(headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=600)


def complete(client: httpx2.Client, url: str, body: dict[str, Any]) -> str:
    """The text that the server at `url` writes for a body with either `messages` or a `prompt`."""
    chat = "messages" in body
    response = _post(client, f"{url.rstrip('/')}/{'chat/' if chat else ''}completions", body)
    try:
        choice = response.json()["choices"][0]
        return str((choice["message"]["content"] if chat else choice["text"]) or "")
    except (ValueError, LookupError, TypeError):
        raise EndpointError(f"{url} did not answer as an OpenAI-compatible server does.") from None


def _post(client: httpx2.Client, url: str, body: dict[str, Any]) -> httpx2.Response:
    for pause in PAUSES:
        time.sleep(pause)
        try:
            response = client.post(url, json=body)
        except httpx2.TransportError as error:
            problem = f"could not be reached ({error})"
            continue
        if response.is_success:
            return response
        problem = f"answered {response.status_code} ({response.text:.200})"
        if response.status_code != 429 and not response.is_server_error:
            break
    raise EndpointError(f"{url} {problem}.")
