"""Raw sources, a source's own split, and releases or suites without public splits."""

import csv
from collections import Counter
from random import Random

import pytest

from evaluator.errors import InputError
from evaluator.release.limits import missing_figures
from evaluator.release.validation import check_shape, small_slices
from tests.support.filler import answers, filler
from tests.support.releases import rows_of, write_lines

FILES = 'files = ["texts.jsonl"]\n'


def with_splits(count, names=("train", "validation", "test", "test")):
    records = answers(count) + answers(count, "model")
    return [record | {"id": f"t{n}", "split": names[n % count % len(names)]} for n, record in enumerate(records)]


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_raw_source_keeps_every_text_byte_for_byte_in_its_own_split(build, tmp_path, suffix):
    random, records = Random(0), with_splits(120)
    marks = [
        "\r\n",
        "\n\n",
        "\r",
        "  ",
        "\t",
        "\u200b",
        "\u00a0",
        " ,",
        "**",
        "&amp;",
        "\ufb01",
        '"',
        "Sure! Here is it:",
    ]
    for record in records:
        record["text"] = (
            random.choice(marks) + record["text"].replace(". ", random.choice(marks)) + random.choice(marks)
        )
    records[2]["text"] = "Short."
    records.append(records[3] | {"id": "a repeat"})
    write_lines(tmp_path / "texts.jsonl", records)
    with (tmp_path / "texts.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(records[-2]))
        writer.writeheader()
        writer.writerows(records)
    release = build(f'files = ["texts.{suffix}"]\nclean = false')
    rows = rows_of(release)
    assert {row["source_id"]: (row["text"], row["split"]) for row in rows} == {
        record["id"]: (record["text"], record["split"].replace("validation", "dev")) for record in records
    }
    assert len({row["id"] for row in rows}) == len(records)
    assert (release.suites[0].raw, release.manifest.sources[0].raw) == (True, True)
    assert release.manifest.audit.suites["main"].length is not None


@pytest.mark.parametrize(("clean", "is_kept"), [("true", False), ("false", True)])
def test_a_question_on_both_sides_of_an_own_split_is_dropped_or_fails_the_audit(build, tmp_path, clean, is_kept):
    records = with_splits(120)
    records[2]["question"] = records[0]["question"]
    write_lines(tmp_path / "texts.jsonl", records)
    release = build(f"{FILES}clean = {clean}")
    assert ("t2" in {row["source_id"] for row in rows_of(release)}) == is_kept
    assert any("public too" in failure for failure in release.manifest.audit.failures) == is_kept


def test_a_split_in_the_files_names_is_kept_and_dev_comes_from_train(build, tmp_path):
    write_lines(tmp_path / "train.jsonl", answers(80) + answers(80, "model"))
    write_lines(tmp_path / "test.jsonl", answers(60, start=80) + answers(60, "model", start=80))
    rows = rows_of(build('files = ["{split}.jsonl"]\nclean = false'))
    counts = Counter(row["split"] for row in rows)
    assert (counts["test"], counts["train"] + counts["dev"], counts["dev"] > 0) == (120, 160, True)


def test_an_unknown_split_is_refused_unless_the_column_is_ignored(build, tmp_path):
    write_lines(tmp_path / "texts.jsonl", with_splits(120, ["fold 1"]))
    with pytest.raises(InputError, match=r"line 1: the split is 'fold 1'.*fields\.split = \"\""):
        build(FILES)
    assert {row["split"] for row in rows_of(build(FILES + 'fields.split = ""'))} >= {"train", "dev", "test"}


def test_an_own_split_cannot_hide_what_an_earlier_release_made_public(build, tmp_path):
    write_lines(tmp_path / "texts.jsonl", with_splits(150, ["test"]))
    earlier = build(FILES + 'fields.split = ""')
    later = build(FILES + "clean = false", earlier=[earlier])
    assert not later.group_hashes("test") & earlier.group_hashes("train", "dev")
    assert later.suites[0].dropped["on the other side in an earlier release"] > 100


@pytest.mark.parametrize(
    ("source", "suite", "top"),
    [("", "", "test_only = true"), ("", "hidden = true", ""), ('split = "test"', "", "")],
)
def test_a_release_may_be_a_test_only(build, tmp_path, source, suite, top):
    write_lines(tmp_path / "texts.jsonl", answers(60) + answers(60, "model"))
    release = build(f"{FILES}clean = false\n{source}", f'sources = ["texts"]\n{suite}', top)
    check_shape(release)
    assert Counter(row["split"] for row in rows_of(release)) == {"test": 120}
    assert (release.manifest.is_test_only, release.manifest.is_human_only, small_slices(release)) == (True, False, [])
    assert ["no public splits" in sentence for sentence in missing_figures(release.manifest)] == [True]


def test_a_release_may_be_human_only(build, tmp_path):
    write_lines(tmp_path / "texts.jsonl", answers(60, language="German") + answers(55, start=60, language="es-MX"))
    release = build(FILES, 'sources = ["texts"]\nhuman_only = true\nranked = false')
    check_shape(release)
    assert (release.manifest.is_human_only, release.suites[0].languages) == (True, ["de", "es"])
    sizes = {part.value: len(rows) for part, rows in release.rows_by_slice(release.split("test")).items()}
    assert (sizes[""], sizes["de"], sizes["es"]) == (115, 60, 55)
    assert "cannot give AUROC" in missing_figures(release.manifest)[0]


def test_a_hidden_suite_leaves_a_ranked_suite_of_the_same_source_its_public_splits(build, tmp_path):
    write_lines(tmp_path / "texts.jsonl", answers(200) + answers(200, "model"))
    humans = '\n[[suites]]\nname = "humans"\nsources = ["texts"]\nhuman_only = true\nranked = false'
    alone, beside = build(FILES), build(FILES, 'sources = ["texts"]' + humans)
    assert rows_of(beside, "main") == rows_of(alone)
    assert {row["split"] for row in rows_of(beside, "humans")} == {"test"}


def test_each_edit_of_human_texts_is_a_slice_of_its_own_texts(build, tmp_path):
    originals = answers(60)
    write_lines(tmp_path / "texts.jsonl", originals)
    write_lines(
        tmp_path / "light.jsonl", [record | {"text": record["text"] + " " + filler(0, 1)} for record in originals[:55]]
    )
    source = f'{FILES}[sources.edited]\nfiles = ["light.jsonl"]\nlabel = "human"\nattack = "light"'
    suite = 'sources = ["texts", "edited"]\nhuman_only = true\nranked = false\npaired = true\nreference = "original"'
    release = build(source, suite)
    by_slice = release.rows_by_slice(release.split("test"))
    assert {part.value: len(rows) for part, rows in by_slice.items() if part.facet == "attack"} == {
        "original": 55,
        "light": 55,
    }


def test_attacked_copies_of_human_texts_are_left_out_of_a_cleaned_source(build, tmp_path):
    records = answers(120, attack="none") + answers(120, "model", attack="none")
    attacked = [record | {"text": record["text"].replace("a", "\u0430"), "attack": "homoglyph"} for record in records]
    write_lines(tmp_path / "texts.jsonl", attacked + records)
    release = build(FILES)
    assert release.manifest.sources[0].dropped == {"attacked copy of a human text": 120}
    assert all(row["text"].isascii() for row in rows_of(release) if not row["label"])


def test_a_raw_text_file_keeps_its_line_ends(build, tmp_path):
    (tmp_path / "essay.txt").write_bytes(text := b" One line.\r\nAnother.\r\n")
    release = build(
        'files = ["*.txt"]\nlabel = "human"\nclean = false', 'sources = ["texts"]\nhuman_only = true\nranked = false'
    )
    assert [row["text"].encode() for row in rows_of(release)] == [text]
