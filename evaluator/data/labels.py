"""What a label value means, and the signs that a data set's labels are the wrong way round."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

HUMAN, MACHINE = 0, 1
HUMAN_WORDS = ("human", "humans", "human written")
MACHINE_WORDS = (
    *("machine", "machines", "ai", "llm", "gpt", "chatgpt", "generated", "synthetic"),
    *("ai generated", "machine generated", "llm generated", "ai written", "machine written"),
)
WORDS = dict.fromkeys(HUMAN_WORDS, HUMAN) | dict.fromkeys(MACHINE_WORDS, MACHINE)
LABELS = WORDS | {"0": HUMAN, "1": MACHINE}
# What may stand beside one of those words in the name of a folder or a file.
_NOUNS = ("data", "text", "texts", "essay", "essays", "samples")
# A column of these names says who wrote each text, so whoever is not human is a machine.
WRITER_COLUMNS = ("model", "generator")

# The share of a class that a column must describe as the other for the labels to look reversed.
MOST = 0.9
# What chat models write and people seldom do. Reversed labels put far more of it among the human texts.
_STOCK_PHRASES = re.compile(
    r"[Aa]s an AI\b|\bis (?:important|worth|essential) (?:to note|noting|to remember|to keep in mind)"
    r"|'s (?:important|worth|essential) (?:to note|noting|to remember|to keep in mind)|I hope (?:this|that) helps"
    r"|\b(?:Overall|Additionally|Ultimately), |\bdelve[sd]? into\b|\ba testament to\b|\bplays? a crucial role\b"
)
MIN_STOCK_TEXTS, MIN_STOCK_SHARE, MIN_STOCK_RATIO = 15, 0.08, 6


def normalised(value: str) -> str:
    """Return the form in which label values are compared.

    >>> [normalised(value) for value in ("AI-Generated", "1.0", "FALSE")]
    ['ai generated', '1', '0']
    """
    value = re.sub(r"[\s_-]+(?=[^\W\d])", " ", value.strip().lower())
    return {"true": "1", "false": "0"}.get(value, re.sub(r"(?<=\d)[.,]0+$", "", value))


def label_of(value: str, human_values: Collection[str] = (), *, names_writer: bool = False) -> int | None:
    """Return the label that a value stands for, or None if that is not known.

    With `human_values`, or in a column that `names_writer`, every value that is not human is machine.
    """
    key = normalised(value)
    if not key:
        return None
    if human_values:
        return HUMAN if key in map(normalised, human_values) else MACHINE
    return LABELS.get(key, MACHINE if names_writer and not key.isdecimal() else None)


def labels_in_path(names: Sequence[str], human_values: Collection[str] = ()) -> set[int]:
    """Return the labels that the names of a file and its folders speak of. It has a label if there is just one.

    A name counts only if it says nothing else, since "pre-ChatGPT" and "AI ethics" hold people's essays.

    >>> labels_in_path(["essays", "Human_Data"]), labels_in_path(["pre-ChatGPT"]), labels_in_path(["claude"], ["human"])
    ({0}, set(), {1})
    """
    if human_values:
        return {HUMAN if set(map(normalised, names)) & set(map(normalised, human_values)) else MACHINE}
    phrases = (
        " ".join(word for word in re.findall(r"[^\W\d_]+", name.lower()) if word not in _NOUNS) for name in names
    )
    return {WORDS[phrase] for phrase in phrases if phrase in WORDS}


def reversal_in_columns(labels: np.ndarray, columns: Mapping[str, Sequence[str]]) -> str | None:
    """Describe a column that calls the machine texts human and the human texts something else, if there is one."""
    for name, values in columns.items():
        of_machines = [value for value, label in zip(values, labels, strict=True) if label == MACHINE]
        of_humans = [value for value, label in zip(values, labels, strict=True) if label == HUMAN]
        others = [value for value in of_humans if value.lower() not in ("", "none") and not _says_human(value)]
        if of_humans and len(others) >= MOST * len(of_humans) and (example := said_to_be_human(of_machines)):
            return f"texts labelled machine have {example!r} as their {name}, and human ones {others[0]!r:.60}"
    return None


def said_to_be_human(values: Sequence[str]) -> str | None:
    """Return one of the values, if nearly all of them have the word "human" in them and no word for a machine."""
    human = list(filter(_says_human, values))
    return human[0] if human and len(human) >= MOST * len(values) else None


def reversal_in_texts(labels: np.ndarray, texts: Sequence[str]) -> str | None:
    """Describe how much commoner chat models' stock phrases are among the human texts, if they are far commoner."""
    if len(set(labels.tolist())) < 2:
        return None
    has_phrase = np.array([bool(_STOCK_PHRASES.search(text)) for text in texts])
    lengths = np.array(list(map(len, texts)))
    human, machine = labels == HUMAN, labels == MACHINE
    count, share = has_phrase[human].sum(), has_phrase[human].mean()
    # Longer texts have more room for them.
    expected = (has_phrase[machine].sum() + 1) / max(lengths[machine].sum(), 1) * lengths[human].sum()
    if count < MIN_STOCK_TEXTS or share < MIN_STOCK_SHARE or count < MIN_STOCK_RATIO * expected:
        return None
    return (
        f'phrases of chat models, such as "it is important to note", are in {share:.0%} of the texts labelled human '
        f"and {has_phrase[machine].mean():.0%} of the others"
    )


def _says_human(value: str) -> bool:
    words = set(re.findall(r"[a-z]+", value.lower())) if len(value) <= 80 else set()
    return "human" in words and words.isdisjoint(MACHINE_WORDS) and "%" not in value
