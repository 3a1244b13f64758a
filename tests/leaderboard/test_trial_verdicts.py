"""How a text is cut into passages, and how their scores become one verdict."""

import numpy as np
import pytest
from scipy import stats

from detectors.features.names import NAMES
from detectors.features.titles import TITLES
from evaluator.data.prose import count_words
from leaderboard.trials.passages import cut, passages_of
from leaderboard.trials.verdicts import DevScore, NoVerdictError, judge
from leaderboard.web.trial_result import decimals_for
from tests.support.languages import SENTENCES


def dev(scores, label=0, words=200):
    return [DevScore(float(score), label, words, f"{words} {number}") for number, score in enumerate(scores)]


HUMANS = dev(range(200))  # two of them are above 197


def verdict(*scores, texts=HUMANS, board_threshold=None):
    return judge(list(scores), 200, "en", texts, board_threshold)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_long_text_is_cut_between_sentences_and_nothing_is_lost(language):
    text = " ".join(SENTENCES[language] * 70)
    passages = cut(text)
    assert "".join(passages).replace(" ", "") == text.replace(" ", "")
    assert len(passages) == -(-count_words(text) // 200)
    assert all(150 <= count_words(passage) <= 250 and passage[-1] in ".。" for passage in passages)


def test_a_text_without_sentences_is_cut_evenly():
    assert [count_words(passage) for passage in cut("word " * 402)] == [134] * 3
    assert cut("word") == ["word"]


def test_formatting_is_made_like_the_releases_but_no_prose_is_removed(starter):
    text = "Sure! Here is my essay:\n\n\N{LEFT DOUBLE QUOTATION MARK}Yes.\N{RIGHT DOUBLE QUOTATION MARK}  And th"
    assert passages_of(text, starter.manifest) == ['Sure! Here is my essay: "Yes." And th']
    raw = starter.manifest.replace(suites=[suite.replace(raw=True) for suite in starter.suites])
    assert passages_of(text, raw) == [text]


def test_a_score_is_placed_among_the_human_texts_of_its_length():
    others = [*dev([500] * 50, words=132), *dev([500] * 50, words=301), *HUMANS[:20]]  # the last are near copies
    found = verdict(190, texts=HUMANS + others)
    assert (found.shortest, found.longest, found.humans, found.as_high, found.threshold) == (133, 300, 200, 10, 197)
    wilson = stats.binomtest(10, 200).proportion_ci(method="wilson")
    assert [found.as_high_rate["low"], found.as_high_rate["high"]] == pytest.approx(list(wilson), abs=1e-4)
    assert [verdict(score).is_flagged for score in (197, 197.5)] == [False, True]
    assert verdict(900).as_high_rate["high"] > 0.018


def test_the_threshold_is_never_below_the_boards():
    assert [verdict(0, board_threshold=each).threshold for each in (100, 250)] == [197, 250]


def test_more_than_half_of_the_scored_passages_must_be_flagged():
    texts = [(900, 0), (900, 900), (900, 900, 0), (900, 900, 0, 0), (900, None, None)]
    assert [verdict(*scores).is_flagged for scores in texts] == [False, True, True, False, True]


@pytest.mark.parametrize("passages", [1, 3, 25])
@pytest.mark.parametrize("likeness", [0, 0.7, 1])
def test_a_longer_human_text_is_no_likelier_to_be_flagged(passages, likeness):
    random = np.random.default_rng(0)
    humans = dev(stats.norm.ppf((np.arange(100) + 1) / 101))  # 2% of human passages are above their threshold
    scores = likeness**0.5 * random.normal(size=(400, 1)) + (1 - likeness) ** 0.5 * random.normal(size=(400, passages))
    verdicts = [verdict(*row, texts=humans) for row in scores]
    assert np.mean([each.is_flagged for each in verdicts]) < 0.04
    assert np.mean([each.flagged_passages > 0 for each in verdicts]) < verdicts[0].chance_of_a_flagged_passage


def test_a_verdict_needs_enough_human_texts_and_a_detector_that_tells_them_from_machines():
    with pytest.raises(NoVerdictError, match=r"needs 30 human texts of 133 to 300 words in English.* has 29"):
        verdict(900, texts=HUMANS[:29])
    with pytest.raises(NoVerdictError, match="has none"):
        verdict(900, texts=[])
    with pytest.raises(NoVerdictError, match="does not clearly flag machines more often"):
        verdict(900, texts=HUMANS + dev(range(200), label=1))
    assert verdict(900, texts=HUMANS + dev(range(98, 298), label=1)).caught["value"] == pytest.approx(0.5)


def test_no_score_is_rounded_to_its_threshold_or_to_certainty():
    humans = dev([0.9] * 30)
    assert [decimals_for(verdict(score, texts=humans)) for score in (0.5, 0.9, 0.9004, 0.99997)] == [2, 2, 4, 5]


def test_every_feature_has_its_own_title():
    assert set(TITLES) == {name for names in NAMES.values() for name in names}
    assert len(set(TITLES.values())) == len(TITLES)
