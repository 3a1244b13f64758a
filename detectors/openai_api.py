"""Requests to an OpenAI-compatible server. The client is slow to import, so import this only to use it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import openai

from detectors import reasoning

MAX_RETRIES = 6  # about 20 seconds of pauses, unless the server asks for others with Retry-After
# Reasoning counts against the token limit. These are added to it in turn, until the answer is whole.
REASONING_ALLOWANCES = (2_000, 8_000, 32_000)
OPTIONAL_PARAMETERS = ("max_tokens", "temperature", "top_p", "seed")
TEXT_PARTS = ("text", "output_text")
REASONING_PARTS = ("thinking", "redacted_thinking", "reasoning")

# Gateways pass OpenAI's message on without its `param` and `code`.
_UNSUPPORTED = re.compile(r"Unsupported (?:parameter|value): \W{1,3}(\w+)")


class EndpointError(Exception):
    """The server gave no usable answer. The message says what it did instead."""


class Reply(NamedTuple):
    """What a model wrote, with any `<think>` block, and whether the token limit ended it."""

    text: str
    cut_off: bool


class _IsolatedOpenAI(openai.OpenAI):
    """The official client, without the headers that it takes from the `OPENAI_` variables of the environment."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


class Client:
    """One model on one server. It learns which parameters the model refuses, and whether the model reasons."""

    def __init__(self, url: str, model: str, key: str | None) -> None:
        self.url = url
        self.model = model
        self._api = _IsolatedOpenAI(
            base_url=url,
            api_key=key or "unused",  # given none, it would read OPENAI_API_KEY
            max_retries=MAX_RETRIES,
            # A redirect would take the texts to a host that nobody chose.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        self._headers = {} if key else {"Authorization": openai.omit}
        self._refused_parameters: set[str] = set()
        self._is_reasoning_model: bool | None = None  # unknown until a reply shows it

    def complete(self, body: Mapping[str, object], answer_tokens: int) -> Reply:
        """Return the reply to a body with either `messages` or a `prompt`. Reasoning gets tokens of its own."""
        try:
            return self._complete(body, answer_tokens)
        except openai.APIStatusError as error:
            raise EndpointError(f"{self.url} answered {error.status_code} ({error.response.text:.200}).") from None
        except openai.APIConnectionError as error:
            raise EndpointError(f"{self.url} could not be reached ({error.__cause__ or error}).") from None

    def _complete(self, body: Mapping[str, object], answer_tokens: int) -> Reply:
        first, first_allowance = self._request(body, answer_tokens)
        # Where a chat template opens the block, reasoning that is cut off has no tag. Only a longer reply shows it.
        may_reason = "messages" in body if self._is_reasoning_model is None else self._is_reasoning_model
        if not (first.cut_off and may_reason):
            return first
        with suppress(openai.BadRequestError):  # the model has no room for so many tokens
            for allowance in (tokens for tokens in REASONING_ALLOWANCES if tokens > first_allowance):
                longer, _ = self._request(body, answer_tokens, allowance)
                if self._is_reasoning_model is False:
                    break
                if not longer.cut_off:
                    return longer
        return Reply(reasoning.OPENING_TAG, cut_off=True) if self._is_reasoning_model else first

    def _request(self, body: Mapping[str, object], answer_tokens: int, allowance: int = 0) -> tuple[Reply, int]:
        """Send the body, again without each parameter that is refused. Return the reply and the allowance it had."""
        path = "/chat/completions" if "messages" in body else "/completions"
        while True:
            # Older servers ignore max_completion_tokens in silence, so the older name goes first.
            limit = "max_completion_tokens" if "max_tokens" in self._refused_parameters else "max_tokens"
            if self._is_reasoning_model:
                allowance = allowance or REASONING_ALLOWANCES[0]
            sent = {name: value for name, value in body.items() if name not in self._refused_parameters}
            sent |= {"model": self.model, limit: answer_tokens + allowance}
            try:
                response = self._api.post(path, body=sent, cast_to=object, options={"headers": self._headers})
                return self._read(response), allowance
            except openai.BadRequestError as error:
                name = _unsupported_parameter(error)
                if name not in sent or name not in OPTIONAL_PARAMETERS:
                    raise
                if name == "max_tokens":
                    self._is_reasoning_model = True
                self._refused_parameters.add(name)
            except (ValueError, LookupError, TypeError, AttributeError):
                raise EndpointError(f"{self.url} did not answer as an OpenAI-compatible server does.") from None

    def _read(self, response: Any) -> Reply:
        """Take the reply out of a response, and note any sign of reasoning."""
        choice = response["choices"][0]
        message = choice.get("message") or {}
        cut_off = choice.get("finish_reason") == "length"
        text, has_thinking_part = _text_of((message.get("content") if message else choice["text"]) or "")
        details = (response.get("usage") or {}).get("completion_tokens_details") or {}
        has_separate_reasoning = (
            has_thinking_part
            or details.get("reasoning_tokens")
            or message.get("reasoning")
            or message.get("reasoning_content")
        )
        if reasoning.without_reasoning(text) != text or has_separate_reasoning:
            self._is_reasoning_model = True
        elif self._is_reasoning_model is None and not cut_off:
            self._is_reasoning_model = False
        return Reply(text, cut_off)


def _text_of(content: Any) -> tuple[str, bool]:
    """Return a message's text, and whether it came with reasoning. Some servers send both as a list of typed parts."""
    if isinstance(content, str):
        return content, False
    text = "".join(part["text"] for part in content if part["type"] in TEXT_PARTS)
    return text, any(part["type"] in REASONING_PARTS for part in content)


def _unsupported_parameter(error: openai.BadRequestError) -> str | None:
    if error.param and error.code in ("unsupported_parameter", "unsupported_value"):
        return error.param
    match = _UNSUPPORTED.search(error.message)
    return match[1] if match else None
