"""The real client against a stand-in for an OpenAI-compatible server."""

import subprocess
import sys
import time

import pytest

from detectors.judges.endpoint import EndpointJudge
from detectors.openai_api import Client, EndpointError
from tests.support.endpoint import Endpoint

CHAT = {"messages": [{"role": "user", "content": "Why?"}], "temperature": 0, "top_p": 0.9}
REFUSED = ("max_tokens", "temperature", "top_p")


def judge(server, tokens=180):
    return EndpointJudge("zero-shot", server.url, "judge", 800, tokens)


@pytest.mark.parametrize("through_gateway", [False, True])
def test_what_a_reasoning_model_refuses_is_learnt_once(through_gateway):
    with Endpoint(lambda prompt: "Because.", refuses=REFUSED, counts_tokens=True, reasoning_tokens=900) as server:
        if through_gateway:
            server.refusal = lambda name: Endpoint.refusal(server, name) | {"param": None, "code": "400"}
        client = Client(server.url, "reasoner", None)
        assert [client.complete(CHAT, 180) for _ in range(2)] == [("Because.", False)] * 2
    assert len(server.requests) == len(REFUSED) + 2
    assert set(server.requests[-1]) == {"model", "messages", "max_completion_tokens"}


def test_an_older_server_gets_max_tokens_and_the_sampling_settings():
    with Endpoint(lambda prompt: "Because.", refuses=["max_completion_tokens"]) as server:
        Client(server.url, "old", None).complete(CHAT, 180)
    assert server.requests == [CHAT | {"model": "old", "max_tokens": 180}]


@pytest.mark.parametrize("refuses", [["messages"], ["max_tokens", "max_completion_tokens"]])
def test_a_refusal_that_cannot_be_met_is_reported(refuses):
    with Endpoint(str, refuses=refuses) as server, pytest.raises(EndpointError, match=f"answered 400.*{refuses[-1]}"):
        Client(server.url, "model", None).complete(CHAT, 180)


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ("Total: 15", {"refuses": REFUSED, "reasoning_tokens": 9000}),
        ("Total: 15", {"reasoning_tokens": 172}),
        ("<think>" + "Total: 90\n" * 50 + "</think>Total: 15", {}),
        ("Total: 90\n" * 300 + "</think>Total: 15", {}),
    ],
    ids=["OpenAI", "unseen", "tags", "closing tag"],
)
def test_a_judge_that_reasons_needs_no_option(reply, options):
    with Endpoint(lambda prompt: reply, counts_tokens=True, **options) as server:
        assert judge(server)([f"Text {number}" for number in range(12)]) == [0.15] * 12


def test_content_in_parts_is_read_without_its_thinking():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Total: 90"}]}
    parts = [thinking, {"type": "text", "text": "Total: "}, {"type": "text", "text": "15"}]
    with Endpoint(lambda prompt: parts) as server:
        detector = judge(server)
        assert detector(["One"]) == detector(["Two"]) == [0.15]
    assert server.requests[1]["max_tokens"] > server.requests[0]["max_tokens"]  # it has learnt that the model reasons


def test_a_rating_that_is_cut_off_is_named_and_not_scored():
    with Endpoint(lambda prompt: "Voice: 9\nTotal: 15\nVerdict: human", counts_tokens=True) as server:
        with pytest.raises(EndpointError, match=r"cut off by the token limit.*`tokens` is 17"):
            judge(server, tokens=len("Voice: 9\nTotal: 1"))(["Text"])
        assert judge(server, tokens=len("Voice: 9\nTotal: 15\nVer"))(["Text"]) == [0.15]


def test_reasoning_that_outgrows_the_context_is_named_as_cut_off():
    with Endpoint(lambda prompt: "Total: 15", counts_tokens=True, reasoning_tokens=5000) as server:
        server.context_tokens = 4096
        with pytest.raises(EndpointError, match="cut off by the token limit"):
            judge(server)(["Text"])


def test_retry_after_is_waited_for():
    asked_at = []

    def answer(prompt):
        asked_at.append(time.monotonic())
        return 429 if len(asked_at) == 1 else "Total: 15"

    with Endpoint(answer) as server:
        server.failure_headers = {"Retry-After": "2"}
        assert judge(server)(["Text"]) == [0.15]
    assert asked_at[1] - asked_at[0] >= 2


@pytest.mark.parametrize("key", [None, "ours"])
def test_nothing_from_openais_own_variables_is_sent(monkeypatch, key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer secret\nX-Team: secret")
    with Endpoint(str) as server, Endpoint(str) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        client = Client(server.url, "model", key)
        client.complete(CHAT, 10)
        client.complete({"prompt": "Once"}, 10)
    assert [headers["Authorization"] for headers in server.headers] == [key and f"Bearer {key}"] * 2
    assert not any("secret" in str(headers) for headers in server.headers)


def test_a_server_of_another_kind_is_named_as_such():
    with Endpoint(lambda prompt: ["No text"]) as server, pytest.raises(EndpointError, match="OpenAI-compatible"):
        judge(server)(["Text"])


def test_texts_do_not_follow_a_redirect():
    with Endpoint(lambda prompt: 307) as server, Endpoint(str) as other:
        server.failure_headers = {"Location": f"{other.url}/chat/completions"}
        with pytest.raises(EndpointError, match="answered 307"):
            judge(server)(["Text"])
    assert other.requests == []


def test_the_client_is_not_imported_until_an_endpoint_is_used():
    modules = "detectboard.cli.main, detectboard.naming, evaluator.building.generation.sources, detectors.registry"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'openai' not in sys.modules"], check=True)
