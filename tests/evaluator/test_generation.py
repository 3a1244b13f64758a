import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluator.building.context import BuildContext
from evaluator.building.generation.rewriting import pieces, rewrite
from evaluator.building.generation.screening import rejection, tidy
from evaluator.building.generation.tasks import TASKS
from evaluator.building.generation.writer import CUT_OFF, Writer
from evaluator.building.recipe import Generator
from evaluator.errors import InputError
from tests.support.endpoint import Endpoint
from tests.support.releases import rows_of, write_lines

SOURCE = (
    "Bees visit flowers to gather nectar, and in doing so they carry pollen "
    "from one plant to the next, which lets the plants make seeds."
)
REWRITE = (
    "When collecting nectar, a bee moves pollen between blossoms. That is how "
    "many flowering species are fertilised and produce seed."
)
UNRELATED = (
    "The train to the coast leaves at seven each morning, and tickets are cheaper "
    "if you book them a week ahead of your trip."
)


@pytest.fixture
def writer(tmp_path):
    def made(model="served", url=None, key=b"key", cache="cache", batch=4):
        return Writer(Generator(model=model, endpoint=url, batch=batch), BuildContext(key, tmp_path, tmp_path / cache))

    return made


@pytest.mark.parametrize(
    "output",
    [
        "Text: {}",
        "Text: Bees fly.\n\nPolished text: {}",
        'Sure! Here is the rewritten text:\n\n"{}"',
        "Rewritten text: {} And then it sto",
        " {}\n",
    ],
)
def test_preambles_quotes_and_cut_off_endings_are_stripped(output):
    assert tidy(output.format(REWRITE)) == REWRITE


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (REWRITE, None),
        (f"I'm sorry, but I cannot do that. {REWRITE}", "refusal"),
        ("Bees like flowers a lot. " * 5, "loop"),
        (SOURCE.replace("visit", "go to"), "unchanged"),
        ("Bees move pollen.", "too short"),
        (f"{REWRITE} {UNRELATED} Nobody has ever said why this should be the case.", "too long"),
        (f"The author says so. {REWRITE}", "talks about the task"),
    ],
)
def test_bad_rewrites_are_rejected_by_reason(text, reason):
    assert rejection(text, SOURCE, rewrite=True) == reason


@given(st.lists(st.lists(st.integers(3, 60), min_size=1, max_size=8), min_size=1, max_size=6))
def test_pieces_hold_the_whole_text_and_none_is_tiny(paragraphs):
    text = "\n\n".join(" ".join("Start" + " word" * length + "." for length in lengths) for lengths in paragraphs)
    cut = list(pieces(text))
    assert " ".join(cut).split() == text.split()
    assert len(cut) == 1 or all(20 <= len(piece.split()) <= 150 for piece in cut)


def test_a_rewrite_that_lost_the_meaning_is_tried_again_with_another_seed(writer, real_hub):
    answers = iter([UNRELATED, REWRITE])
    with Endpoint(lambda prompt: next(answers)) as server:
        assert rewrite(writer(url=server.url), TASKS["L1"], [SOURCE], attempts=1) == [(UNRELATED, "lost the meaning")]
        assert rewrite(writer(url=server.url), TASKS["L1"], [SOURCE], attempts=3) == [(REWRITE, None)]
    assert len({request["seed"] for request in server.requests}) == len(server.requests) == 2


def test_an_interrupted_generation_resumes(writer):
    questions = [f"Question {number}?" for number in range(10)]
    with Endpoint(lambda prompt: 503 if "9" in prompt else UNRELATED) as server:
        with pytest.raises(InputError, match=r"answered 503.*building again resumes"):
            writer(url=server.url).write(TASKS["answer"], questions, 1)
        server.answer, server.requests = lambda prompt: UNRELATED, []
        assert writer(url=server.url).write(TASKS["answer"], questions, 1) == [(UNRELATED, None)] * 10
    assert len(server.requests) == 2


@pytest.mark.parametrize("opening", ["<think>\n", ""])
def test_reasoning_is_given_room_and_left_out(writer, opening):
    with Endpoint(lambda prompt: f"{opening}{SOURCE * 3}\n</think>\n\n{UNRELATED}", counts_tokens=True) as server:
        assert writer(url=server.url).write(TASKS["answer"], ["Why?", "How?"], 1) == [(UNRELATED, None)] * 2


def test_reasoning_that_never_ends_is_rejected_as_cut_off(writer):
    with Endpoint(lambda prompt: UNRELATED, counts_tokens=True, reasoning_tokens=10**6) as server:
        assert writer(url=server.url).write(TASKS["answer"], ["Why?"], 1) == [("", CUT_OFF)]


def test_a_model_that_does_not_reason_keeps_the_tasks_token_limit(writer):
    with Endpoint(lambda prompt: f"{UNRELATED} {SOURCE}", counts_tokens=True) as server:
        outputs = writer(url=server.url, batch=1).write(TASKS["answer"], ["Why?", "How?", "Who?"], 1)
    assert outputs == [(UNRELATED, None)] * 3
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("stored", "output"),
    [
        (f"<think>{SOURCE}</think>\n\nSure! Here is my answer: {UNRELATED}", (UNRELATED, None)),
        (f"{SOURCE}</think>{UNRELATED}", (UNRELATED, None)),
        (f"<think>\n{SOURCE}", ("", CUT_OFF)),
    ],
)
def test_reasoning_in_the_journal_is_left_out_whichever_model_wrote_it(writer, stored, output):
    earlier = writer("./local")
    earlier._model = lambda task, texts, seeds: [stored]
    earlier.write(TASKS["answer"], ["Why?"], 1)
    assert writer("./local").write(TASKS["answer"], ["Why?"], 1) == [output]


@pytest.mark.slow
def test_a_real_model_answers_through_its_chat_template_as_the_key_decides(writer, real_hub):
    def answers(**options):
        return writer("HuggingFaceTB/SmolLM2-135M-Instruct", **options).write(
            TASKS["answer"], ["Why is the sky blue?"], 2
        )

    (first,) = answers()
    assert first.rejected is None
    assert "light" in first.text
    assert answers(cache="another") == [first] != answers(key=b"another")


def test_a_model_without_a_chat_template_cannot_take_instructions(writer, real_hub):
    with pytest.raises(InputError, match="no chat template"):
        writer("distilbert/distilgpt2").write(TASKS["answer"], ["Why?"], 1)


def test_private_human_text_and_generated_answers_make_a_suite_that_is_fresh_on_both_sides(build, pairs, tmp_path):
    write_lines(
        tmp_path / "private.jsonl", [{"question": f"<{id}>", "text": human} for id, (human, _) in pairs.items()]
    )
    refused = next(iter(pairs))

    def answer(prompt):
        id = re.search("<(.*)>", prompt)[1]
        return "I'm sorry, but I cannot." if id == refused else f"Here is my answer:\n{pairs[id][1]}"

    with Endpoint(answer) as server:
        release = build(
            'files = ["private.jsonl"]\nlabel = "human"\nexposure = "fresh"\n'
            '[sources.answers]\ngenerate = {task = "answer", of = "texts", generators = ["one", "two"], share = true}',
            'sources = ["texts", "answers"]',
            "[generators]\n" + "".join(f'{n} = {{model = "{n}", endpoint = "{server.url}"}}\n' for n in ("one", "two")),
        )
    rows, manifest = rows_of(release), json.dumps(release.manifest.to_json())
    assert release.suites[0].exposure == {"human": "fresh", "machine": "fresh"}
    assert release.manifest.sources[1].dropped["generation: refusal"] >= 1
    assert {row["generator"] for row in rows} == {"", "one", "two"}
    assert len({row["group"] for row in rows}) <= len(pairs)
    assert not any("my answer" in row["text"] for row in rows)
    assert not any(
        secret in manifest for secret in [server.url, *(str(request["seed"]) for request in server.requests)]
    )
