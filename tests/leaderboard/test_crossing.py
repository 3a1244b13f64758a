"""No text is hidden in one release and public in another."""

import html

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from evaluator.errors import InputError
from evaluator.release.copies import share_excerpts
from evaluator.release.folder import HIDDEN_SPLITS, PUBLIC_SPLITS
from leaderboard.cache_version import CacheVersion
from leaderboard.releases import files, history
from leaderboard.releases.models import Release
from leaderboard.workflows import upkeep
from leaderboard.workflows.publishing import add_draft, publish, reinstate, retire
from tests.support import releases

RECIPE = """
name = "{name}"
[sources.texts]
files = ["{name}.jsonl"]
fields = {{ human = "human", machine = "machine" }}
[[suites]]
name = "texts"
sources = ["texts"]
"""


@pytest.fixture
def build(db, pairs, tmp_path):
    """The same texts each time. Without a column called question, they are grouped by other hashes."""

    def built(name, column="question", opening="", **options):
        records = [{column: id, "human": opening + h, "machine": opening + m} for id, (h, m) in pairs.items()]
        releases.write_lines(tmp_path / f"{name}.jsonl", records)
        (recipe := tmp_path / f"{name}.toml").write_text(RECIPE.format(name=name))
        return releases.build(recipe, tmp_path / name, **options)

    return built


def texts(release, *splits):
    return set(release.split(*splits).texts)


@pytest.mark.parametrize("opening", ["", "Well, then. "], ids=["copies", "near copies"])
def test_a_release_that_regroups_the_same_texts_is_refused_from_the_draft_on(build, admin_client, detectboard, opening):
    publish(add_draft(first := build("first")))
    draft = add_draft(second := build("second", "prompt", opening))
    assert not second.group_hashes(*HIDDEN_SPLITS) & first.group_hashes(*PUBLIC_SPLITS)
    page = f"/admin/releases/release/{draft.pk}/change/"
    assert all(part in admin_client.get(page).text for part in ("Audit: fails", "are hidden in another release"))
    assert "cannot be used" in admin_client.post(page, {"action": "trial"}).text
    assert (detectboard("release", "audit", second.folder).error, "were in a public" in detectboard.out) == (1, True)
    samples = html.unescape(admin_client.get(f"/admin/releases/release/{draft.pk}/texts/texts/").text)
    assert not [text for text in texts(first, *HIDDEN_SPLITS) if text[:200] in samples]
    with pytest.raises(InputError, match=r"hidden texts, or near copies, were in a public.*are hidden in another"):
        publish(draft, "Please.")


def test_a_build_keeps_each_text_where_it_was_and_so_can_be_published(build):
    publish(add_draft(first := build("first")))
    second = build("second", "prompt", earlier=history.published())
    for splits in (PUBLIC_SPLITS, ["test"], ["reserve"]):
        others = {*PUBLIC_SPLITS, *HIDDEN_SPLITS} - set(splits)
        assert not {t[:60] for t in texts(second, *splits)} & {t[:60] for t in texts(first, *others)}
        assert len(texts(second, *splits)) > 0.8 * len(texts(first, *splits))
    assert publish(add_draft(second)).is_current


def test_an_old_release_whose_hidden_text_has_become_public_says_so_and_is_not_made_current_again(build, stranger):
    first, second = publish(add_draft(build("first"))), add_draft(build("second", "prompt"))
    Release.objects.update(is_current=False)  # as a version that compared only hashes would have let it be
    Release.objects.filter(pk=second.pk).update(is_current=True, published_at=timezone.now(), crossings=None)
    upkeep.do_some(lambda: False)
    assert "hidden text has been public" in stranger.get("/").text
    with pytest.raises(InputError, match="were in a public split"):
        publish(first)
    retire(second)
    assert Release.current() is None
    retire(first)
    with pytest.raises(InputError, match="were in a public split"):
        reinstate(first)


def test_a_release_whose_files_are_missing_holds_up_no_other_work_and_is_compared_once_they_are_back(build):
    publish(add_draft(build("first")))
    draft = add_draft(second := build("second", "prompt"))
    Release.objects.filter(pk=draft.pk).update(crossings=None)
    files.remove(draft)
    assert upkeep.do_some(lambda: False)
    assert CacheVersion.unprepared() is None
    assert not upkeep.do_some(lambda: False)
    files.store(second, draft.digest)
    assert upkeep.do_some(lambda: False)
    assert Release.objects.get(pk=draft.pk).crossings


@given(st.integers(0, 30), st.integers(10, 25), st.booleans())
def test_a_short_excerpt_is_found_wherever_it_was_cut_from(pairs, start, length, is_ours):
    (whole, _), (unrelated, _), *_ = pairs.values()
    excerpt = " ".join(whole.split()[start : start + length]).upper()
    ours, theirs = (excerpt, whole) if is_ours else (whole, excerpt)
    assert share_excerpts([unrelated, ours, ""], ["", theirs]).tolist() == [False, True, False]
