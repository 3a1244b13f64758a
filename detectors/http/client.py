"""Requests to an HTTP detector's server: within its rate limit, retried, and with errors that do not show the key."""

import json
import os
import threading
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx2
from pydantic import JsonValue

from detectors.http import HttpDetectorError
from detectors.http.description import Description
from detectors.http.values import map_strings

TIMEOUT_SECONDS = 120
# The pause before each retry. Together they outlast a limit that is counted by the minute.
BACKOFF_SECONDS = (0.5, 1, 2, 4, 8, 16, 30)
MAX_RETRY_AFTER_SECONDS = 300
RETRIED_STATUSES = (408, 429)  # and every 5xx
MAX_QUOTED_CHARACTERS = 160


class StatusError(HttpDetectorError):
    """The server refused a request, with a status that a retry would not change. `advice` quotes nothing of it."""

    def __init__(self, message: str, status: int, advice: str) -> None:
        super().__init__(f"{message} {advice}".strip())
        self.status, self.advice = status, advice


class StoppedError(Exception):
    """A request was not sent, because the run is ending."""


class Client:
    """Threads share one, and so share its rate limit and its pauses. While `stopping` is set, nothing more is sent."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.stopping = threading.Event()
        self._lock = threading.Lock()
        self._next_request_at = 0.0
        self._parent = os.getppid()
        self._key = ""
        headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "detectboard"}
        if description.key:
            self._key = description.key.read()
            headers[description.key.header] = description.key.prefix + self._key
        self._http = httpx2.Client(
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            follow_redirects=False,  # one would take the text and the key to a host that nobody chose
            trust_env=not description.is_loopback,  # a proxy would take them off this machine, unencrypted
        )

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, url: str, body: bytes | None = None) -> JsonValue:
        """Return the server's answer, trying again while the server is busy or out of reach."""
        for backoff in (*BACKOFF_SECONDS, 0):
            self._wait_for_turn()
            try:
                response = self._http.request(method, url, content=body)
            except httpx2.RequestError as error:
                problem = f"could not be reached ({self.quote(str(error) or type(error).__name__)})"
                self._pause(backoff)
                continue
            if response.is_success:
                return self._parse(response)
            problem = f"answered {response.status_code} ({self._quote_body(response)})"
            if response.status_code not in RETRIED_STATUSES and not response.is_server_error:
                raise StatusError(f"{self.description.host} {problem}.", response.status_code, self._advice(response))
            asked = _retry_after(response)
            if asked is not None and asked > MAX_RETRY_AFTER_SECONDS:
                raise HttpDetectorError(f"{self.description.host} {problem}, and asks for a wait of {asked:,.0f} s.")
            self._pause(backoff if asked is None else asked)
        raise HttpDetectorError(f"After {len(BACKOFF_SECONDS) + 1} attempts, {self.description.host} {problem}.")

    def without_key(self, answer: JsonValue) -> JsonValue:
        """Return an answer with the key blanked out, in case the server has repeated it."""
        return map_strings(answer, self._blank_key)

    def quote(self, said: JsonValue) -> str:
        """Return the start of what the server said, fit to be printed."""
        text = self._blank_key(said if isinstance(said, str) else json.dumps(self.without_key(said)))
        return "".join(character if character.isprintable() else " " for character in text[:MAX_QUOTED_CHARACTERS])

    def _blank_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def _quote_body(self, response: httpx2.Response) -> str:
        with suppress(ValueError):  # JSON is parsed first, because its escapes could disguise the key
            return self.quote(response.json())
        return self.quote(response.text or response.reason_phrase)

    def _parse(self, response: httpx2.Response) -> JsonValue:
        try:
            return response.json()
        except ValueError:
            said = self._quote_body(response)
            raise HttpDetectorError(f"{self.description.host} did not answer in JSON ({said}).") from None

    def _advice(self, response: httpx2.Response) -> str:
        if 300 <= response.status_code < 400:
            return "Redirects are not followed. If the API has moved, change the description's url."
        key = f"the key in {self.description.key.variable}" if self.description.key else "a request with no [key]"
        advice = {
            401: f"It does not accept {key}.",
            402: "The account is out of credit.",
            403: f"It does not allow this for {key}. Check the key and the account's plan.",
            404: "Check the description's url.",
        }
        return advice.get(response.status_code, "")

    def _pause(self, seconds: float) -> None:
        """Hold back every thread, since what made the server refuse one request applies to the others."""
        with self._lock:
            self._next_request_at = max(self._next_request_at, time.monotonic() + seconds)

    def _wait_for_turn(self) -> None:
        # A command that is killed cannot stop this process, which must not go on spending for it.
        while not self.stopping.is_set() and os.getppid() == self._parent:
            with self._lock:
                now = time.monotonic()
                remaining = self._next_request_at - now
                if remaining <= 0:
                    self._next_request_at = now + 60 / self.description.requests_per_minute
                    return
            self.stopping.wait(remaining)
        raise StoppedError


def _retry_after(response: httpx2.Response) -> float | None:
    """Return the seconds that the Retry-After header asks for, as a number or a date. None if it says neither."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0, float(value))
    date = parsedate_tz(value)
    return max(0, mktime_tz(date) - time.time()) if date else None
