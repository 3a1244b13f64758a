"""Reading a judge's written ratings."""

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from detectors.judges.prompts import TRAITS, confidence, rubric

LABELS = ["{}: ", "**{}:** ", "**{}**: ", "- {} - ", "### {}: ", "3. {} = ", "| {} | ", '"{}": ', "{} score: ", "{}:\n"]
SCALED_LABELS = ["{} (0-{}): ", "{} (0\u2013{}): ", "{} (out of {}): ", "{} (0 to {}): ", "{} [/{}]: "]
RATINGS = ["{}/{}", "{} / {}", "{} out of {}", "**{}**/{}", "{} (out of {})", "{} points out of {}"]
RATINGS += ["{} on a scale of 0 to {}", "{}, on a {}-point scale"]
ENDINGS = ["", ".", " |", " (likely human)", " - it has 3 slips", ", because 2 of 7 traits stand out", "  \r"]
REASONING = ["", "<think>\nTotal: 99\nVoice: 1\n</think>\n", "Total: 99\nVoice: 1</think>"]


@st.composite
def lines(draw, name, asked):
    """A line that rates `name` in some style, and the share that it means."""
    stated = draw(st.sampled_from(["nowhere", "label", "rating", "percent"]))
    out_of = {"nowhere": asked, "percent": 100}.get(stated) or draw(st.sampled_from([10, 100]))
    number = draw(st.integers(0, out_of))
    label = draw(st.sampled_from(SCALED_LABELS if stated == "label" else LABELS)).format(name, out_of)
    rating = draw(st.sampled_from({"rating": RATINGS, "percent": ["{}%", "{} percent"]}.get(stated, ["{}"])))
    if label.endswith("\n"):  # a number on a line of its own
        return f"{label}{number}/{out_of}", number / out_of
    return label + rating.format(number, out_of) + draw(st.sampled_from(ENDINGS)), number / out_of


@seed(13)
@given(st.data(), st.sampled_from([10, 100]), st.sampled_from(REASONING))
def test_a_rating_in_any_style_is_read_and_a_cut_off_one_is_never_misread(data, asked, reasoning):
    trait, trait_share = data.draw(lines(data.draw(st.sampled_from(TRAITS)).partition(":")[0], 10))
    total, share = data.draw(lines("Total", asked))
    reply = f"{trait}\n{total}\nVerdict: human"
    assert confidence(reasoning + reply, asked) == pytest.approx(share)
    assert confidence(reasoning + trait, asked) == pytest.approx(trait_share)
    for end in range(len(reply)):
        assert confidence(reasoning + reply[:end], asked, cut_off=True) in (None, pytest.approx(share))


@pytest.mark.parametrize(
    ("reply", "share"),
    [
        ("Total: 15 out of 100", 0.15),
        ("Total: 20 (likely human)", 0.2),
        ("Total (0 = human, 100 = AI): 15", 0.15),
        ("The text is casual. Total: 15, Verdict: human", 0.15),
        ("Final total is about 12.5", 0.125),
        ("Total: 14/70 = 20", 0.2),
        ('{"Voice": 3, "Total": 15}', 0.15),
        ("Voice: 9\nTotal: 8", 0.08),
        ("Structure: tidy, in 3 parts - 7/10\nHedging: 5\nVerdict: AI", 0.6),
        ("Voice: 2\nTotal: 85 AI", 0.85),
        ("Voice: 2\nTotal: 85% AI-generated.", 0.85),
        ("Voice: 2\nTotal: 85 Verdict: AI", 0.85),
        ("Voice: 2 Tells: 3/10 Total: 15 **Verdict:** human", 0.15),
        ("Tells: 2 stock phrases, 4\nHedging: 2-3 qualifiers (6)", 0.5),
    ],
)
def test_a_reply_is_read_on_one_scale(reply, share):
    assert confidence(reply, 100) == pytest.approx(share)


@pytest.mark.parametrize(
    "reply",
    [
        "It is probably by an AI.",
        "Total: N, from 0-100",
        rubric(TRAITS, total_out_of=100, evidence=True)[0],
        "<think>Total: 90",
        *("Total: 20-30", "Total: 20 - 30", "Total: 20 to 30", "Total: 20 or 30%", "Total: 20\nTotal: 80"),
        *("Total: -5", "Total: 7,5", "Total: <20", "Total: 15/10", "Total: 5/0", "Total: 0.85", "Total: 85% human"),
        *("Total words: 85", "Total: low (confidence: 90%)", "Total: 3 traits suggest AI", "Total: 2 + 3 + 1 = 6"),
        *("Tells: 2 stock phrases", "Voice: mentions chapter 3", "Tells: 2 AI phrases", "Total: 3 AI traits"),
    ],
)
def test_what_is_no_clear_rating_is_not_read(reply):
    assert confidence(reply, 100) is None


@pytest.mark.parametrize("total", ["Total: 400", "Total: 20-30", "Total: high", "The total AI likelihood: 85"])
def test_the_traits_never_stand_in_for_a_total_that_cannot_be_read(total):
    assert confidence(f"Voice: 2\nTells: 4\n{total}\nVerdict: AI", 100) is None
