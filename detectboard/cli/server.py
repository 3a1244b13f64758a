"""The command line's side of the API."""

from typing import Annotated, Any
from urllib.parse import urlsplit

import typer

from evaluator.errors import InputError

ServerOption = Annotated[str, typer.Option(envvar="DETECTBOARD_SERVER", help="The site's address.")]
TokenOption = Annotated[str | None, typer.Option(envvar="DETECTBOARD_TOKEN", help="From the site's Settings page.")]
LOCAL = "http://127.0.0.1:8000"
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


class UnreachableError(InputError):
    """The server gave no answer, or one that says that it is in trouble."""


class Server:
    """A client of one site's API. It refuses to send a token in the clear to another machine."""

    def __init__(self, address: str, token: str | None = None, *, needs_token: bool = False) -> None:
        self.address = address.rstrip("/")
        token = (token or "").strip()
        if not address.startswith(("http://", "https://")):
            raise InputError(f"{address!r:.100} is not an address such as {LOCAL}.")
        if needs_token and not token:
            raise InputError(f"Make a token at {self.address}/settings/, and put it in DETECTBOARD_TOKEN.")
        if not (token.isascii() and token.isprintable()):
            raise InputError("That is not a token.")
        if token and address.startswith("http:") and urlsplit(address).hostname not in LOOPBACK_HOSTS:
            raise InputError(f"{self.address} is not https, so the token would be sent in the clear.")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def text(self, path: str, method: str = "GET", **request: Any) -> str:
        """Make a request, with httpx's options, and return the answer's body. A refusal raises InputError."""
        import httpx2

        url = f"{self.address}/api/v1/{path}"
        try:
            response = httpx2.request(method, url, headers=self.headers, timeout=300, **request)
        except (httpx2.TransportError, httpx2.InvalidURL) as error:
            raise UnreachableError(f"{self.address} could not be reached ({error}).") from None
        if response.is_success:
            return response.text
        try:
            raise InputError(str(response.json()["detail"]))
        except ValueError, LookupError, TypeError:
            kind = UnreachableError if response.is_server_error else InputError
            raise kind(f"{url} answered {response.status_code} {response.reason_phrase}.") from None

    def json(self, path: str, method: str = "GET", **request: Any) -> Any:
        """Make a request as `text` does, and parse the answer."""
        import json

        try:
            return json.loads(self.text(path, method, **request))
        except ValueError:
            raise InputError(f"{self.address} does not answer as Detectboard does.") from None
