import re
from collections import Counter
from random import Random

import pytest

from evaluator.building.attacks.edits import EDITS
from evaluator.building.audit import audit
from evaluator.building.context import BuildContext
from evaluator.building.generation.rewriting import pieces, rewrite
from evaluator.building.generation.screening import rejection
from evaluator.building.generation.tasks import POLISH_TASKS, TASKS
from evaluator.building.generation.writer import Writer
from evaluator.building.growth.growing import grow_release
from evaluator.building.growth.one_step import Addition, additions_for
from evaluator.building.recipe import Generator
from evaluator.data.facets import POLISH_DEGREES
from evaluator.data.prose import CJK, count_words
from evaluator.errors import InputError
from tests.support.endpoint import Endpoint
from tests.support.languages import SENTENCES, filler
from tests.support.releases import rewritten, rows_of, write_lines

# Words, what goes between them, and what ends a sentence.
SCRIPTS = {
    "zh": ("我们 学校 农民 孩子 工程 春天 森林 道路 讨论 完成 关闭 晚上 委员会 多少", "", "。"),
    "th": ("อากาศ ตลาด น้องสาว บ้าน โรงเรียน แม่น้ำ สะพาน ถนน หนังสือ อาหาร เพื่อน รัฐบาล", "", " "),
    "hi": ("डॉ. शर्मा घर पानी किताब सरकार नदी सड़क बच्चे किसान शाम स्कूल", " ", " है। "),
    "lower": ("the council met on rainy evening and talked about new bridge over river", " ", ". "),
}
DERIVED = 'sources = ["texts"]\n[[suites]]\nname = "derived"\nof = "main"\nranked = false\n'


def text_in(language, random):
    if language not in SCRIPTS:
        return " ".join(filler(language, random, 14) for _ in range(4))
    words, space, stop = SCRIPTS[language]
    return "".join(space.join(random.choices(words.split(), k=14)) + stop for _ in range(4)).strip()


def write_pairs(tmp_path, *languages, stated=True):
    random = Random(0)
    records = [
        {"group": f"{language}{group}", "label": label, "text": text_in(language, random)}
        | ({"language": language} if stated else {})
        for language in languages
        for group in range(100)
        for label in (0, 1)
    ]
    write_lines(tmp_path / "texts.jsonl", records)
    return [record["text"] for record in records]


@pytest.mark.parametrize("languages", [["zh"], ["de", "en"]])
def test_a_source_that_states_no_language_is_not_taken_for_english(build, tmp_path, languages):
    write_pairs(tmp_path, *languages, stated=False)
    release = build('files = ["texts.jsonl"]')
    assert release.suites[0].languages == languages
    assert set(Counter(row["language"] for row in rows_of(release)).values()) <= set(range(170, 201))


def test_english_alone_is_left_unstated(build, tmp_path):
    write_pairs(tmp_path, "en", stated=False)
    assert build('files = ["texts.jsonl"]').suites[0].languages == []


@pytest.mark.parametrize(
    ("first", "first_stated", "added", "added_stated", "expected"),
    [("en", True, "de", False, ["de", "en"]), ("en", False, "en", True, [])],
)
def test_growth_goes_by_the_new_texts_language(build, tmp_path, first, first_stated, added, added_stated, expected):
    write_pairs(tmp_path, first, stated=first_stated)
    release, random = build('files = ["texts.jsonl"]'), Random(1)
    stated = {"language": added} if added_stated else {}
    labels = [1] if added == first else [0, 1]
    records = [{"label": label, "text": text_in(added, random)} | stated for _ in range(100) for label in labels]
    additions = additions_for(release, Addition(file=write_lines(tmp_path / "added.jsonl", records)))
    grown = grow_release(release, additions, tmp_path / "grown", BuildContext(b"key", tmp_path, tmp_path / "cache"))
    assert grown.suites[0].languages == expected
    assert len(rows_of(grown)) > len(rows_of(release)) + 50


@pytest.mark.parametrize("script", SCRIPTS)
def test_texts_in_any_script_are_kept_and_kept_whole(build, tmp_path, script):
    texts = write_pairs(tmp_path, script, stated=False)
    release = build('files = ["texts.jsonl"]')
    assert sum(len(row["text"]) for row in rows_of(release)) > 0.8 * sum(map(len, texts))  # some are trimmed
    assert release.manifest.sources[0].cleaning == {}
    assert 45 < release.manifest.audit.suites["main"].median_words["human"] < 80


def test_a_shortcut_in_one_language_fails_the_audit_by_its_mark(build, tmp_path):
    write_pairs(tmp_path, "de", "es")
    release = build('files = ["texts.jsonl"]')

    def change(row):
        """The two languages' shortcuts cancel out in the suite as a whole."""
        is_marked = row["label"] == (row["language"] == "de")
        return row | {"text": row["text"].replace(" ", "  ", is_marked)}

    assert release.manifest.audit.failures == []
    german, spanish = audit(rewritten(release, tmp_path / "changed", change)).failures
    assert german.startswith("In the German texts of main, formatting alone gives AUROC 1.000")
    assert spanish.endswith('"double space", in 100% of human texts and 0% of machine texts.')


@pytest.mark.parametrize("attack", ["whitespace", "insert_paragraphs", "zero_width_space"])
def test_attacks_on_chinese_add_their_marks_and_lose_nothing(attack):
    text = "".join(SENTENCES["zh"])
    attacked = EDITS[attack](text, Random(0))
    assert attacked != text == re.sub(r"[\s\u200b]", "", attacked)


def test_an_attack_that_needs_english_says_so(build, tmp_path):
    write_pairs(tmp_path, "de", stated=False)
    with pytest.raises(InputError, match="article_deletion needs English, and the texts of main are in German"):
        build('files = ["texts.jsonl"]', DERIVED + 'attacks = ["whitespace", "article_deletion"]')
    write_pairs(tmp_path, "de", "en")
    release = build('files = ["texts.jsonl"]', DERIVED + 'attacks = ["article_deletion"]')
    assert {row["language"] for row in rows_of(release) if row["attack"] == "article_deletion"} == {"en"}
    assert release.suites[1].dropped["article_deletion needs English"] > 30


def test_mixing_stays_in_a_texts_language(build, tmp_path):
    write_pairs(tmp_path, "zh", "es")
    rows = rows_of(build('files = ["texts.jsonl"]', DERIVED + "mixing = true"), "derived")
    originals = {row["group"]: row["text"] for row in rows if row["attack"] == "none"}
    halves = [row for row in rows if row["attack"] == "50% human"]
    assert Counter(row["language"] for row in halves)["zh"] > 30
    for row in halves:
        assert bool(re.search("[ a-z]", row["text"])) != bool(re.search(f"[{CJK}]", row["text"]))
        assert row["text"][:10] == originals[row["group"]][:10]
        assert row["text"] != originals[row["group"]]


def test_pieces_of_chinese_are_short_and_hold_the_whole_text():
    text = "".join(SENTENCES["zh"]) * 10
    assert "".join(cut := list(pieces(text, "zh"))) == text
    assert all(20 <= count_words(piece) <= 150 for piece in cut)


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        (" ".join(SENTENCES["de"]), None),
        (" ".join(SENTENCES["en"]), "in another language"),
        ("Es tut mir leid, aber ich kann das nicht. " + " ".join(SENTENCES["de"]), "refusal"),
    ],
)
def test_an_output_must_keep_its_sources_language(output, reason):
    assert rejection(output, "Warum ist die Brücke gesperrt?", rewrite=False, language="de") == reason


@pytest.mark.parametrize("stated", [True, False])
def test_prompts_name_the_language_of_their_source(build, tmp_path, stated):
    random = Random(0)
    records = [
        {"question": f"{language} {number}?", "text": text_in(language, random), "language": language * stated}
        for language in ("en", "de")
        for number in range(40)
    ]
    write_lines(tmp_path / "texts.jsonl", records)
    with Endpoint(lambda prompt: text_in("de" if "Write in German." in prompt else "en", Random(prompt))) as server:
        release = build(
            'files = ["texts.jsonl"]\nlabel = "human"\n'
            '[sources.answers]\ngenerate = {task = "answer", of = "texts", generators = ["one"]}',
            'sources = ["texts", "answers"]',
            f'[generators]\none = {{model = "one", endpoint = "{server.url}"}}',
        )
    prompts = [request["messages"][0]["content"] for request in server.requests]
    assert all(("Write in German." in prompt) == ("\nde " in prompt) for prompt in prompts)
    assert TASKS["answer"].prompt.format(text="en 1?") in prompts
    assert release.manifest.sources[1].kept == 80


@pytest.mark.slow
def test_a_rewrites_meaning_is_judged_by_a_model_that_knows_its_language(tmp_path, real_hub):
    source = SENTENCES["zh"][0] + SENTENCES["zh"][2]
    same = "某个雨夜，委员们聚在一起商议跨河新桥。工程的造价和完工日期，谁也说不清。"
    other = "这家餐厅的面条非常好吃，价格也不贵。周末的时候门口总是排着很长的队伍。"
    answers = iter([other, same])
    with Endpoint(lambda prompt: next(answers)) as server:
        writer = Writer(Generator(model="one", endpoint=server.url), BuildContext(b"key", tmp_path, tmp_path))
        assert rewrite(writer, TASKS["paraphrase"], [source], 1, "zh") == [(other, "lost the meaning")]
        assert rewrite(writer, TASKS["paraphrase"], [source], 2, "zh") == [(same, None)]


def test_a_polish_keeps_the_pieces_that_needed_none(tmp_path, real_hub):
    first, second = " ".join(SENTENCES["en"]), filler("en", Random(0), 45)

    def polish(prompt):
        return prompt.partition("Text: ")[2].partition("\n")[0].replace("talked about", "discussed")

    with Endpoint(polish) as server:
        writer = Writer(Generator(model="one", endpoint=server.url), BuildContext(b"key", tmp_path, tmp_path))
        polished, untouched = rewrite(writer, POLISH_TASKS["polish_minor"], [f"{first}\n{second}", second], 1)
    assert polished == (f"{first.replace('talked about', 'discussed')}\n\n{second}", None)
    assert untouched.rejected == "unchanged"


@pytest.mark.slow
def test_the_polish_task_makes_a_suite_of_honest_writers_by_degree(build, pairs, tmp_path, real_hub):
    write_lines(tmp_path / "texts.jsonl", [{"text": human} for human, _ in list(pairs.values())[:70]])

    def polish(prompt):
        degree = re.search("Make (.*) changes", prompt)[1]
        return f"Here is the polished text:\n\nIn {degree} terms, " + prompt.partition("Text: ")[2].partition("\n")[0]

    with Endpoint(polish) as server:
        release = build(
            'files = ["texts.jsonl"]\nlabel = "human"\n'
            '[sources.polish]\ngenerate = {task = "polish", of = "texts", generators = ["one"], count = 55}',
            'sources = ["polish"]\nranked = false\nhuman_only = true\nreference = "unpolished"',
            f'[generators]\none = {{model = "one", endpoint = "{server.url}"}}',
        )
    rows = rows_of(release)
    assert {(row["label"], row["split"]) for row in rows} == {(0, "test")}
    assert [part.value for part in release.suites[0].slices] == ["unpolished", *POLISH_DEGREES]
    assert len({row["group"] for row in rows}) == 55
    assert all(row["text"].startswith("In major terms") for row in rows if row["attack"] == "polish_major")
    assert release.manifest.audit.suites["main"].attacks["polish_minor"].changed >= 50
