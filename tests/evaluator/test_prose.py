import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluator.building.groups import set_anchors
from evaluator.building.rows import Row
from evaluator.data import prose
from evaluator.data.facets import length_bins
from evaluator.release.copies import letters

THAI = "วันนี้อากาศดีมากและท้องฟ้าแจ่มใส ฉันไปตลาดเมื่อ พ.ศ. 2560 กับแม่และน้องสาวของฉัน แล้วเราก็กลับบ้านด้วยกัน"
PIECES = [*" \n.!?,\"'(。，।", "word", "Word", "Dr.", "3", "我们", "学校", "ตลาด", "है", "\u200b", "😀", "\ud800"]
texts = st.lists(st.sampled_from(PIECES)).map("".join)


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", ["Dr. Lee of the U.S. Navy paid 1,200.50.", "It was approx. half.", "See example.org now!"]),
        ("", ["i went home.", "it was late, e.g. for tea.", "so i slept."]),
        ("de", ["Am 3. Oktober kam z. B. Dr. Müller.", "Im 19. Jahrhundert war das anders."]),
        ("es-MX", ["El Sr. García vino de EE. UU. ayer.", "¿Por qué?", "¡Nadie lo sabe!"]),
        ("", ["डॉ. शर्मा ने कहा कि यह ठीक है।", "वह घर गए।"]),
        ("ar", ["ذهب د. أحمد إلى البيت.", "هل جاء؟"]),
        ("", ["他说：“好。走吧。”", "然后走了！", "是3.5个。"]),
        ("", ["วันนี้อากาศดีมากและท้องฟ้าแจ่มใส", "ฉันไปตลาดเมื่อ พ.ศ. 2560 กับแม่และน้องสาวของฉัน", "แล้วเราก็กลับบ้านด้วยกัน"]),
        ("no such language", ["One is here.", "Two is here."]),
    ],
)
def test_sentences_are_found_in_any_script(language, expected):
    assert prose.sentences(" ".join(expected), language) == expected


def test_invisible_characters_hide_no_sentence_and_make_no_word():
    for text in ("Ask Dr. Lee. She knows.", "我们去学校。他们回家。"):
        attacked = "".join(f"{character}\u200b" for character in text)
        assert prose.sentence_ends(attacked) == [2 * end - 1 for end in prose.sentence_ends(text)]
        assert prose.count_words(attacked) == prose.count_words(text)


def test_words_are_found_without_spaces():
    assert prose.split_words("我们去学校，看 Python 3。") == ["我们", "去", "学校，", "看 ", "Python ", "3。"]
    assert 20 <= prose.count_words(THAI) <= 30
    assert prose.words("वह घर गए। Café!") == ["वह", "घर", "गए", "café"]
    assert length_bins(["我们去学校。" * 20, "word " * 60]).tolist() == ["50 to 99 words"] * 2


@given(texts)
def test_segments_lose_no_character_and_counts_agree(text):
    words, ends = prose.split_words(text), prose.sentence_ends(text)
    assert "".join(words) == (text if text.strip() else "")
    assert prose.count_words(text) == len(words)
    assert ends == sorted(set(ends))
    assert prose.count_words_before(text, [*ends, len(text)])[-1] == len(words)
    assert "".join("".join(prose.sentences(text)).split()) == "".join(text.split())


@given(st.text(st.characters(max_codepoint=127)))
def test_the_quick_form_of_a_copy_equals_the_general_one(text):
    assert letters(text) == prose.comparable(text).encode()


def test_copies_are_equal_through_any_scripts_punctuation_and_through_attacks():
    plain = "The Bank KEEPS a Zone, maybe."
    assert letters("我们去学校，他们回家。") == letters("我们去学校, 他们回家.")
    assert letters(plain.translate(str.maketrans(prose.HOMOGLYPHS))) == letters("\u200b".join(plain)) == letters(plain)


@pytest.mark.parametrize(
    ("question", "anchor"),
    [
        ("Why isn't snake_case 2.5 m²?", "q485191ca059f1dfd754036de"),
        ("वह घर क्यों गए?", "q13a97f7999cae12fc93cefd2"),
        ("我们去学校吗？", "q46df95eeef2ece4b55c82be0"),
    ],
)
def test_a_question_keeps_the_hash_that_released_versions_gave_it(question, anchor):
    set_anchors([row := Row("text", 0, "source", "link", question)])
    assert row.anchor == anchor


def test_a_long_text_without_spaces_is_segmented_in_linear_time():
    started = time.process_time()
    assert prose.count_words("我们去学校。" * 50_000) == 150_000
    assert len(prose.sentence_ends("我们去学校。" * 50_000)) == 50_000
    assert time.process_time() - started < 5
