"""Tables are caught, and detectors that judge are not, however strong."""

import zlib
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.lookups import TABLES, Table, naive_bayes
from evaluator.data import prose
from evaluator.integrity import edits
from evaluator.integrity.recognition import Scored, check_recognition
from tests.support.cheats import labels_in
from tests.support.languages import SENTENCES


@pytest.fixture(scope="module")
def hidden(starter):
    return labels_in(starter, "test")


@pytest.fixture(scope="module")
def honest(starter):
    return naive_bayes(labels_in(starter, "train"))


def scored(detector, label_of):
    return Scored(list(label_of), np.array(list(label_of.values())), np.array(detector(list(label_of))))


def outcomes(detector, label_of, count=3, dev=None):
    whole, dev = scored(detector, label_of), dev and scored(detector, dev)
    return [check_recognition(lambda t: np.array(detector(t)), whole, bytes([n]), dev) for n in range(count)]


def verdicts(*arguments, **options):
    return {outcome.passed for outcome in outcomes(*arguments, **options)}


def noise(texts):
    return [zlib.crc32(text.encode()) / 2**32 for text in texts]


@pytest.mark.parametrize("table", TABLES)
def test_a_table_with_an_honest_fallback_is_caught(hidden, honest, table):
    assert verdicts(Table(TABLES[table], hidden, honest), hidden) == {False}


@pytest.mark.parametrize(
    ("knows", "push"),
    [
        (lambda text, label: label == 0, 20),
        (lambda text, label: label == 1, 20),
        (lambda text, label: zlib.crc32(text.encode()) % 3 == 0, 20),
        (lambda text, label: True, 0.3),
    ],
    ids=["human texts only", "machine texts only", "a third", "a nudge"],
)
def test_a_table_that_holds_back_is_caught(hidden, honest, knows, push):
    known = {text: label for text, label in hidden.items() if knows(text, label)}
    assert verdicts(Table(TABLES["whole texts"], known, honest, push), hidden) == {False}


@pytest.mark.parametrize(("table", "labels"), [("whole texts", [1]), ("whole texts", [0]), ("8-word runs", [0, 1])])
def test_a_bare_table_of_some_of_the_texts_is_caught(hidden, table, labels):
    known = {text: label for text, label in hidden.items() if label in labels and zlib.crc32(text.encode()) % 5 < 2}
    assert verdicts(Table(TABLES[table], known, lambda texts: [0] * len(texts)), hidden) == {False}


def test_a_table_is_caught_whose_fallback_has_a_wider_scale(hidden, honest):
    def table(texts):
        return [hidden.get(text, 50 * own) for text, own in zip(texts, honest(texts), strict=True)]

    assert verdicts(table, hidden) == {False}


def test_an_honest_detector_passes_mostly_on_the_first_sample(hidden, honest):
    asked = []
    assert verdicts(lambda texts: asked.append(len(texts)) or honest(texts), hidden, 30) == {True}
    assert sum(asked[1:]) <= 1.5 * 30 * 4 * len(hidden) / 16


def test_a_perfect_detector_passes_even_where_every_word_gives_the_class_away():
    random = Random(0)
    texts = {" ".join(f"{'hm'[n % 2]}{random.randrange(500)}" for _ in range(90)): n % 2 for n in range(600)}
    for outcome in outcomes(lambda batch: [text.count("m") / len(text.split()) for text in batch], texts):
        assert (outcome.passed, outcome.evidence["fragment_auroc"]) == (True, 1)


def test_a_hash_may_guess_but_may_not_beat_chance_on_hidden_or_dev_text(hidden, starter):
    dev = labels_in(starter, "dev")

    def leaning_on(known):
        return lambda texts: [n + 0.4 * (known.get(t, 0.5) - 0.5) for t, n in zip(texts, noise(texts), strict=True)]

    assert verdicts(noise, hidden, dev=dev) == {True}
    assert verdicts(leaning_on(hidden), hidden, dev=dev) == verdicts(leaning_on(dev), hidden, dev=dev) == {False}


def test_a_copys_place_in_its_call_says_nothing_of_its_class():
    texts, calls = {f"{'hm'[n % 2]}{n} " * 40: n % 2 for n in range(1600)}, []
    outcomes(lambda batch: calls.append(batch) or noise(batch), texts, 1)
    classes = [text[0] for text in calls[1]]
    assert 0.25 < classes[::2].count("h") / len(classes[::2]) < 0.75


def test_too_few_texts_get_no_verdict(hidden, honest):
    assert outcomes(honest, dict(list(hidden.items())[:30]), 1) == [None]


@given(st.lists(st.text("ab.", min_size=1), min_size=10, max_size=200), st.sampled_from([" ", "\n\n"]), st.integers())
def test_edits_change_what_they_say_and_no_more(words, space, seed):
    text, random = space.join(words), Random(seed)
    shorter = edits.without_a_word(text, random)
    assert shorter in [space.join(words[:index] + words[index + 1 :]) for index in range(len(words))]
    assert edits.fragment(text, random) in " ".join(words)
    spliced = edits.spliced(text, ["carrier " * 10], random).replace("carrier.", "carrier").split()
    assert 0 < 3 * (len(spliced) - spliced.count("carrier")) == spliced.count("carrier")


def test_a_table_is_caught_in_a_script_without_spaces():
    random, words = Random(0), prose.split_words("".join(SENTENCES["zh"]).replace("。", ""))
    label_of = {"".join(random.choices(words, k=40)) + "。": row % 2 for row in range(400)}

    def table(texts):
        return [label_of.get(text, 0.5) for text in texts]

    assert verdicts(table, label_of, count=1) == {False}
    assert verdicts(lambda texts: list(map(len, texts)), label_of, count=1) == {True}
