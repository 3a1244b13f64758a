import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluator.building.cleaning import clean, defect, steps
from tests.evaluator.test_prose import THAI
from tests.support.languages import SENTENCES


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("It is well - known , is n't it ? See ( URL_0 ) for $ 5 .", "It is well-known, isn't it? See for $5."),
        ('He said " no way " and left .', 'He said "no way" and left.'),
        ("First.\\nSecond.\n\nThird.Fourth,fifth.", "First. Second. Third. Fourth, fifth."),
        (" Steps:\n1. **Rest**.\n- Drink _water_.\n## Sleep.", "Steps: Rest. Drink water. Sleep."),
        ("Here is the rephrased text:\n\nIt rained. It was cut of", "It rained."),
        ("\u201cIt\u2019s \u00c2\u00a35\u201d\u2014he said&hellip;", '"It\'s \u00a35", he said.'),
        ("Read [this](https://example.org/a) or https://example.org/b. Then[3] go.", "Read this or. Then go."),
        ("Light from above - if only ... It was hot. So hot.", "Light from above, if only. It was hot. So hot."),
        ("我们去学校,他们回家!!\n请看https://example.org/a然后走吧……", "我们去学校，他们回家！请看 然后走吧。"),
        ("i went home. it was late. so i slept. and th", "i went home. it was late. so i slept."),
        ('Here is a polished version:\n\n"It rained."\n\nI made small changes for clarity.', "It rained."),
        ("It rained all day.\n\n(Note: I've kept the tone of the original text.)", "It rained all day."),
    ],
)
def test_formatting_tells_are_removed(raw, cleaned):
    assert clean(raw) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "Congress revised the budget in May. Three things changed: taxes, fees and grants.",
        "The revised budget has three parts: taxes, fees and grants.",
        "I am not aware of a version of it here, but there are other ways: cheques and cash.",
        "The first paragraph advertises two posts: a cook and a driver.",
        "Here is the revised budget: taxes rise and fees fall.",
        "Here's an interesting piece of history: the bridge fell twice.",
        "Of course, here is the problem: nobody in the town wanted to pay for the bridge.",
        "We know that x > y holds when a - b is positive.",
        "Of course it is a dilution: each share is worth less.",
        "Hier ist der Grund: Die Brücke war zu alt.",
        "Aquí está el problema: nadie quiere pagar.",
        "It is known as an AI winter. Funding fell.",
        "As an AI researcher, I doubt it. I am an AI sceptic.",
        'It wrote "As an AI language model, I cannot" in the essay. We laughed.',
        "GPT gilt als Sprachmodell, und es ist groß.",
        "Se conoce como inteligencia artificial, y no es nueva.",
        "作为人工智能的一个分支，机器学习发展很快。",
        "Dr. Lee of the U.S. Navy paid 1,200.50 for .5 kg.",
        "The plot is 10⁵ m², or 2 * 3 fields, to cut&copy.",
        "3. Oktober ist ein Feiertag.",
        "डॉ. शर्मा ने कहा कि यह ठीक है। वह घर गए।",
        "من می\u200cخواهم بروم.",
        "他说，我们去学校（很远）吧！",
        "Oh no. this one runs on and on with no full stop because that is how some people write to friends",
        f"{THAI} น้ำ",
    ],
)
def test_real_prose_is_left_as_it_is(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    ("language", "chatter"),
    [
        ("en", "Sure thing! Here\u2019s a simplified explanation:\n"),
        ("en", "Here is the polished text \n\nHere is the polished text \n\n"),
        ("en", "**Rewritten text:** "),
        ("en", "As an AI language model, I cannot know. "),
        ("en", "I'm an AI assistant focused on being helpful. "),
        ("de", "Natürlich! Hier ist der umformulierte Text:\n\n"),
        ("de", "Hier ist eine überarbeitete Fassung: "),
        ("de", "Als KI-Sprachmodell habe ich keine eigene Meinung. "),
        ("de", "Ich bin nur eine künstliche Intelligenz. "),
        ("es", "¡Claro! Aquí tienes el texto reescrito:\n\n"),
        ("es", "Texto reformulado: "),
        ("es", "Como modelo de lenguaje de IA, no tengo opiniones personales. "),
        ("es", "Lo siento, pero como IA no puedo saberlo. "),
        ("es", "Bien sûr ! Voici le texte reformulé : "),
        ("es", "En tant que modèle de langage, je n'ai pas d'avis. "),
        ("es", "Aqui está o texto reescrito: "),
        ("es", "Sou um modelo de linguagem. "),
        ("en", "Конечно! Вот переписанный текст: "),
        ("en", "Как языковая модель, я не знаю. "),
        ("zh", "好的，以下是润色后的文本：\n"),
        ("zh", "作为一个AI语言模型，我没有个人观点。"),
    ],
)
@pytest.mark.parametrize("is_stated", [True, False])
def test_a_chatbots_own_words_are_removed_in_any_language(language, chatter, is_stated):
    text = SENTENCES[language][0]
    assert clean(chatter + text, language if is_stated else "") == text


def test_each_change_is_put_down_to_its_rule():
    changes = list(steps(" Here is my answer:\n**Yes**.\nIt is. And th"))
    assert [step.rule for step in changes] == [
        "space at an end",
        "preamble",
        "line break",
        "markup",
        "unfinished sentence",
    ]
    assert [step.before for step in changes[1:]] == [step.after for step in changes[:-1]]


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (" \n", "empty"),
        ("An answer that stops.\n!\nnetwork error", "interface error"),
        ("Yes.", "under 10 words"),
        ("我们去学校。", "under 10 words"),
        ("".join(SENTENCES["zh"]), None),
        (THAI, None),
    ],
)
def test_useless_texts_have_a_reason(raw, reason):
    assert defect(raw, clean(raw)) == reason


PIECES = [*" \n\t.,\"'-*_>()[]—，学", "\\n", "URL_0", "word", "Word", "\u00a0", "\u200b", "1.", "I'm an AI."]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_a_cleaned_text_is_one_plainly_spaced_line(raw):
    text = clean(raw)
    assert text == " ".join(text.split())


@pytest.mark.parametrize(
    "piece", [" ", "\n ", "as ", "I'm an AI. ", "[a](", '"', "http://", "学校", "a. ", "é\u200b. ", ")"]
)
def test_a_long_repetitive_text_is_cleaned_in_linear_time(piece):
    started = time.process_time()
    clean(f"AI {piece * 20_000} end")
    assert time.process_time() - started < 2
