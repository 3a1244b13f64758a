"""Seeded nonsense for recipes to read. Its labels are test values."""

from random import Random

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def filler(seed, sentences=3, words=8):
    """Return a text that shares no passage with that of another seed."""
    random = Random(str(seed))

    def sentence():
        return " ".join("".join(random.choices(SYLLABLES, k=3)) for _ in range(words)).capitalize() + "."

    return " ".join(sentence() for _ in range(sentences))


def answers(count, writer="human", start=0, sentences=(2, 8), **fields):
    """Return one writer's answers, of varied lengths, to `count` numbered questions."""
    origin = {"label": "human"} if writer == "human" else {"label": "machine", "generator": writer}
    return [
        {
            "question": f"Question {number}?",
            "text": filler((writer, number), Random(f"{writer} {number} length").randint(*sentences)),
            **origin,
            **fields,
        }
        for number in range(start, start + count)
    ]
