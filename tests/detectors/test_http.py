"""HTTP detectors, on a stand-in for the vendors. No test here may reach any other address."""

import csv
import json
import os
import signal
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectboard.naming import description_file, pin_detector
from detectors.http import HttpDetectorError, client
from detectors.http.cache import cache_file
from detectors.http.description import Description
from detectors.http.detector import HttpDetector
from evaluator import fixtures
from evaluator.errors import InputError
from evaluator.local.run import LocalRun
from evaluator.local.sending import outgoing
from evaluator.packages.spec import Spec
from tests.support.vendor import KEY, KEY_VARIABLES, Vendor, score_of

TEXTS = [f"Text number {number}." for number in range(12)]
SCORES = [score_of(text) for text in TEXTS]
# The tests may run in a shell's background, whose jobs ignore interruptions.
INTERRUPTIBLE_COMMAND = """
import signal
from detectboard.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


@pytest.fixture
def vendor(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for variable in KEY_VARIABLES:
        monkeypatch.setenv(variable, KEY)
    monkeypatch.setattr(client, "BACKOFF_SECONDS", (0.01, 0.02, 0.04))
    with Vendor() as server:
        yield server


@pytest.fixture
def spec(vendor, tmp_path):
    return lambda name="gptzero", **changes: pin(vendor.describe(name, tmp_path, **changes))


@pytest.fixture
def detector(spec):
    """Each call makes a new one, as a new run would."""
    return lambda *name, **changes: HttpDetector(**spec(*name, **changes).options)


def pin(name, settings=()):
    return pin_detector(str(name), [], [], list(settings))


def error_of(detector, texts):
    with pytest.raises(HttpDetectorError) as raised:
        detector(texts)
    return str(raised.value)


def write_data(folder, texts):
    with (path := folder / "texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *((text, int(score_of(text) > 0.5)) for text in texts)])
    return path


@pytest.mark.parametrize("name", fixtures.HTTP_DESCRIPTIONS)
def test_each_text_is_paid_for_once_and_the_cache_needs_no_key(detector, spec, vendor, monkeypatch, name):
    assert detector(name)(TEXTS[:5] * 2) == SCORES[:5] * 2
    plan = outgoing(spec(name), TEXTS * 2)
    assert (plan.host, plan.count, plan.cached) == ("127.0.0.1", 7, 5)
    assert plan.sentence.startswith(f"7 texts will be sent to 127.0.0.1, with the key in {name.upper()}_API_KEY.")
    assert detector(name)(TEXTS) == SCORES
    monkeypatch.delenv(f"{name.upper()}_API_KEY")
    assert outgoing(spec(name), TEXTS) is None
    assert detector(name)(TEXTS) == SCORES
    with pytest.raises(InputError, match=f"{name.upper()}_API_KEY is not set"):
        outgoing(spec(name), ["A new text."])
    assert sorted(vendor.received) == sorted(TEXTS)


def test_evaluate_sends_the_users_texts_once_each_and_nothing_else(detectboard, vendor, tmp_path):
    texts = [f"Essay {number} has words enough for an edited copy of it to be made. " * 5 for number in range(70)]
    command = ["evaluate", vendor.describe("pangram", tmp_path), "--data", write_data(tmp_path, texts + texts[:9])]
    assert detectboard.json(*command)["metrics"]["auroc"]["value"] == 1
    assert KEY not in detectboard.out + detectboard.err
    assert sorted(vendor.received) == sorted(texts)


def test_a_vendor_may_give_every_text_the_same_score(detectboard, vendor, tmp_path):
    vendor.intercept = lambda text: (200, {"ai": 0})
    command = ["evaluate", vendor.describe("gptzero", tmp_path, score="ai"), "--data", write_data(tmp_path, TEXTS)]
    assert detectboard.json(*command)["metrics"]["auroc"]["value"] == 0.5


def test_a_wrong_key_is_reported_in_one_line(detectboard, vendor, tmp_path, monkeypatch):
    monkeypatch.setenv("GPTZERO_API_KEY", "mistyped")
    detectboard("evaluate", vendor.describe("gptzero", tmp_path), "--data", write_data(tmp_path, TEXTS))
    assert detectboard.error == (
        'Error: The endpoint gave no usable answer. 127.0.0.1 answered 401 ({"error": "[key] is not a key"}). '
        "It does not accept the key in GPTZERO_API_KEY."
    )
    assert "Traceback" not in detectboard.err
    assert len(vendor.times) == 1


def test_the_scorer_hands_over_each_call_as_it_ends(spec, vendor):
    texts, calls = [f"Text {number}." for number in range(70)], []
    with LocalRun(spec()).started() as scorer:
        scorer.load()
        scorer.score(texts, on_call=lambda *call: calls.append((len(vendor.received), dict(zip(*call, strict=True)))))
    assert [sent for sent, _ in calls] == [64, 70]
    assert calls[0][1] | calls[1][1] == {text: score_of(text) for text in texts}


def test_explain_and_submit_refuse_and_send_nothing(detectboard, vendor, tmp_path):
    path = vendor.describe("gptzero", tmp_path)
    assert "cannot be explained" in detectboard("explain", path, "Some words to leave out.").error
    assert "cannot be submitted" in detectboard("submit", path, "--server", vendor.url, "--token", "t").error
    assert not vendor.times


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_command_that_is_stopped_sends_no_more_and_keeps_what_was_on_its_way(detector, vendor, tmp_path, how):
    all_in_flight, may_answer = threading.Event(), threading.Event()

    def hold(text):
        if len(vendor.received) == 5:  # the first goes alone, and then four at once
            all_in_flight.set()
        if len(vendor.received) > 1:
            may_answer.wait(60)

    vendor.intercept = hold
    arguments = ["evaluate", vendor.describe("gptzero", tmp_path), "--data", write_data(tmp_path, TEXTS)]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", INTERRUPTIBLE_COMMAND, *arguments], env=environment) as command:
        try:
            assert all_in_flight.wait(60)
            (child,) = psutil.Process(command.pid).children()
            command.send_signal(how)
            time.sleep(0.5)
        finally:
            may_answer.set()
    deadline = time.monotonic() + 30
    while is_alive(child) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert len(vendor.received) == 5
    assert detector()(TEXTS) == SCORES
    assert sorted(vendor.received) == sorted(TEXTS)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("name", fixtures.HTTP_DESCRIPTIONS)
def test_what_is_on_its_way_when_another_text_fails_is_not_paid_for_again(detector, vendor, name):
    together = threading.Barrier(4, timeout=30)

    def refuse_one(text):
        if text != TEXTS[0]:
            together.wait()
            return (422, {"detail": "Too short"}) if text == TEXTS[3] else time.sleep(0.2)
        return None

    vendor.intercept = refuse_one
    message = error_of(detector(name), TEXTS)
    assert all(part in message for part in ("'Text number 3.'", "was refused", "422", "Too short"))
    assert sorted(vendor.received) == TEXTS[:5]
    vendor.intercept = lambda text: None
    assert detector(name)(TEXTS) == SCORES
    assert sorted(vendor.billed) == sorted(TEXTS)


def test_a_failed_task_is_an_error_and_not_a_score_of_zero(detector):
    for _ in range(2):
        assert "failed (no valid text)" in error_of(detector("pangram"), [" "])


def test_a_slow_task_is_taken_up_again_and_an_expired_one_is_started_again(spec, vendor):
    options = spec("pangram").options
    impatient = HttpDetector(**options | {"task": options["task"] | {"timeout_seconds": 0.02}})
    vendor.polls_in_progress = 10**9
    for text in TEXTS[:2]:
        assert "still in the state STAGE_PREPROCESSING" in error_of(impatient, [text])
    vendor.polls_in_progress = 0
    vendor.tasks.popitem()
    assert HttpDetector(**options)(TEXTS[:2]) == SCORES[:2]
    assert vendor.billed == [TEXTS[0], TEXTS[1], TEXTS[1]]


@pytest.mark.parametrize("status", [0, 408, 429, 500, 503])
def test_a_passing_fault_is_retried_and_a_lasting_one_is_reported(detector, vendor, status):
    vendor.intercept = lambda text: (status, {}, {"Retry-After": "soon"}) if len(vendor.received) != 4 else None
    scorer = detector()
    assert scorer(TEXTS[:1]) == SCORES[:1]
    assert vendor.times[3] - vendor.times[0] >= 0.07
    assert error_of(scorer, TEXTS[1:2]).startswith("After 4 attempts, 127.0.0.1 ")


def test_retry_after_holds_back_every_request(detector, vendor):
    vendor.intercept = lambda text: (429, {}, {"Retry-After": "0.6"}) if len(vendor.received) == 2 else None
    assert detector(requests_per_minute=300)(TEXTS[:3]) == SCORES[:3]
    assert vendor.times[2] - vendor.times[1] >= 0.6


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_wait_is_reported_and_not_sat_out(detector, vendor, as_date):
    wait = formatdate(time.time() + 86_500, usegmt=True) if as_date else "86500"
    vendor.intercept = lambda text: (429, {"error": "Monthly limit"}, {"Retry-After": wait})
    message = error_of(detector(), TEXTS)
    assert "Monthly limit" in message
    assert "a wait of 86," in message
    assert len(vendor.received) == 1


def test_the_rate_limit_holds_across_threads_calls_and_polls(detector, vendor):
    scorer, start = detector("pangram", requests_per_minute=1200), time.monotonic()
    assert scorer(TEXTS[:3]) + scorer(TEXTS[3:4]) == SCORES[:4]
    assert len(vendor.times) == 12
    assert all(arrived - start >= 0.05 * number for number, arrived in enumerate(sorted(vendor.times)))


@pytest.mark.parametrize(
    ("status", "advice"),
    [
        (401, "does not accept the key in GPTZERO_API_KEY"),
        (402, "out of credit"),
        (403, "Check the key and the account's plan"),
        (307, "Redirects are not followed"),
        (200, "did not answer in JSON"),
    ],
)
def test_a_refusal_costs_one_request_and_never_shows_the_key(detector, vendor, status, advice):
    escaped = json.dumps({"error": KEY}).replace("/", "\\/")
    body = f"\x1b[2J{'.' * 145}{KEY}" if status == 200 else escaped
    vendor.intercept = lambda text: (status, body.encode(), {"Location": f"{vendor.url}/v2/predict/text"})
    message = error_of(detector(), TEXTS)
    assert advice in message
    assert "[key]" in message
    assert message.isprintable()
    assert len(vendor.times) == 1


def test_a_key_that_no_header_could_hold_is_not_shown(spec, monkeypatch):
    monkeypatch.setenv("GPTZERO_API_KEY", "first\nsecond")
    with pytest.raises(InputError, match=r"^GPTZERO_API_KEY holds characters that an API key cannot have\.$"):
        outgoing(spec(), TEXTS)


def test_the_cache_is_private_holds_no_key_and_can_be_deleted(detector, spec, vendor, tmp_path):
    vendor.intercept = lambda text: (200, {"ai": 0.25, "account": {"key": KEY}})
    assert detector(score="ai")(TEXTS[:1]) == [0.25]
    file = tmp_path / "cache/detectboard/answers/127.0.0.1.sqlite"
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert KEY.encode() not in file.read_bytes() + json.dumps(spec().to_json()).encode()
    file.unlink()
    assert outgoing(spec(score="ai"), TEXTS[:1]).count == 1


def test_a_cache_that_cannot_be_used_stops_the_run_before_anything_is_sent(spec, monkeypatch):
    (file := cache_file("127.0.0.1")).parent.mkdir(parents=True)
    file.write_text("Not a database.")
    with pytest.raises(InputError, match=f"Answers cannot be kept in {file}"):
        outgoing(spec(), TEXTS)
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    assert cache_file("host") == Path.home() / ".cache/detectboard/answers/host.sqlite"


def test_another_body_or_address_is_another_request(detector, spec):
    detector()(TEXTS[:1])
    options = spec().options
    for change in ({"body": options["body"] | {"version": "2"}}, {"url": options["url"] + "2"}):
        assert outgoing(Spec("http", options=options | change), TEXTS[:1]).count == 1


def test_a_wrong_score_path_costs_nothing_once_it_is_mended(detector, vendor):
    message = error_of(detector(score="documents.1.ai"), TEXTS)
    assert "no number at documents.1.ai. It has numbers at: documents.0.class_probabilities.ai," in message
    assert detector()(TEXTS[:1]) == SCORES[:1]
    assert vendor.received == TEXTS[:1]


@pytest.mark.parametrize("value", [None, True, "0.5", [0.5], float("nan")])
def test_an_answer_with_no_number_is_neither_a_score_nor_the_last_word(detector, vendor, value):
    vendor.intercept = lambda text: (200, {"ai": value if len(vendor.received) == 1 else 0.5})
    assert "no number at ai" in error_of(detector(score="ai"), TEXTS[:1])
    assert detector(score="ai")(TEXTS[:1]) == [0.5]


def test_a_percentage_of_human_is_declared_and_never_flipped(detector, vendor):
    vendor.intercept = lambda text: (200, {"human": 87})
    scorer = detector(score="human", scale="percent", higher_is_machine=False)
    assert (scorer(TEXTS[:1]), scorer.scale, scorer.higher_is_machine) == ([0.87], "probability", False)


def test_long_texts_are_cut_and_the_user_is_told(detector, spec, vendor):
    texts = ["Same start, one end.", "Same start, another end.", "Short."]
    plan = outgoing(spec(max_characters=10), texts)
    assert (plan.count, plan.truncated) == (2, 1)
    assert "1 of them will be cut" in plan.sentence
    scorer = detector(max_characters=10)
    scorer(texts)
    assert (vendor.received, scorer.truncated) == (["Same start", "Short."], 2)


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(detector, monkeypatch):
    with Vendor() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        assert detector()(TEXTS[:1]) == SCORES[:1]
    assert not proxy.times


@given(st.text() | st.sampled_from(["{text}", '", "public": true, "x": "', "\\", "\ud800"]))
def test_a_text_stays_text_wherever_it_is_in_the_body(text):
    body = {"items": [{"content": "{text}"}], "public": False}
    description = Description(name="Any", url="http://127.0.0.1/", body=body, score="score")
    assert json.loads(description.request_body(text)) == {"items": [{"content": text}], "public": False}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("concurrency", "concurency", "concurency: there is no such key"),
        ('header = "x-api-key"', 'header = "x-api-key"\nvalue = "secret"', "key.value: there is no such key"),
        ('variable = "PANGRAM_API_KEY"', "", "key.variable: this key is missing"),
        ("PANGRAM_API_KEY", "secret", "key.variable: must name an environment variable"),
        ('"fraction_ai"', '"windows[0].score"', "score: must be keys and list positions joined by dots"),
        ("https://text.external-api.pangram.com", "http://example.com", "url: must start with https://"),
        ("https://text.external-api.pangram.com", "http://127.0.0.1.example.com", "url: must start with https://"),
        ("https://text.external-api.pangram.com", "ftp://example.com", "url: must be an address"),
        ("https://", "https://me:secret@", "url: cannot hold a password"),
        ('/task"', '/task?key=secret"', "url: cannot hold a password, a query"),
        ("pangram.com/task/", "example.com/task/", "task.url: must be on the same server"),
        ("/{id}", "/", "task.url: must hold {id}"),
        ('"{text}"', '"Rate this: {text}"', 'body: exactly one value must be "{text}"'),
        ('"default"\n', '"{text}"\n', 'body: exactly one value must be "{text}"'),
        ("= 240", "= 0", "requests_per_minute: Input should be greater than"),
        ("[body]", "[body", "is not valid TOML"),
    ],
)
def test_a_fault_in_a_description_is_named(tmp_path, old, new, message):
    (path := tmp_path / "mine.toml").write_text(fixtures.HTTP_DESCRIPTIONS["pangram"].read_text().replace(old, new))
    with pytest.raises(InputError) as raised:
        pin(path)
    assert message in str(raised.value)
    assert "secret" not in str(raised.value)


def test_names_on_the_command_line(tmp_path):
    assert pin("http:pangram").description.name == "Pangram"
    assert Spec.from_json(pin("http:gptzero").to_json()) == pin("http:gptzero")
    for other in ("http://huggingface.co/org/name", "org/name:module:score", "detector.py:Scorers.toml"):
        assert description_file(other) is None
    for name, settings, message in [
        ("http:other", [], "Choose from http:gptzero, http:pangram"),
        (tmp_path / "absent.toml", [], "cannot be read"),
        ("http:pangram", ["model=x"], "takes no options"),
    ]:
        with pytest.raises(InputError, match=message):
            pin(name, settings)


def test_an_endpoint_judge_sends_every_distinct_text_and_a_local_detector_none():
    judge = pin("builtin:endpoint-zero-shot", ["url=http://127.0.0.1:8080/v1"])
    assert outgoing(judge, TEXTS * 2).sentence == "12 texts will be sent to 127.0.0.1."
    assert outgoing(judge, []) is None
    assert outgoing(pin("builtin:random"), TEXTS) is None
