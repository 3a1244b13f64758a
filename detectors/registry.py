"""The built-in detectors. Listing them imports none of their libraries."""

from typing import NamedTuple


class Builtin(NamedTuple):
    """`model` is a Hub repository at a commit; its folder reaches the entry point as the `model` option."""

    title: str
    description: str
    entry: str
    model: str | None = None
    machine_classes: tuple[int, ...] | None = None
    trains: bool = False


CLASSIFIER_ENTRY = "detectors.classifier:Classifier"

# Cheapest first, which is the order in which a new board fills.
BUILTINS = {
    "random": Builtin(
        "Random",
        "A seeded hash of the text. Any detector worth using beats it.",
        "detectors.trivial:random",
    ),
    "tfidf": Builtin(
        "TF-IDF + logistic regression",
        "Word and word-pair frequencies, fitted to the release's public train split.",
        "detectors.tfidf:Tfidf",
        trains=True,
    ),
    "openai-roberta": Builtin(
        "RoBERTa OpenAI detector",
        "OpenAI's 2019 classifier, trained to recognise GPT-2.",
        CLASSIFIER_ENTRY,
        model="openai-community/roberta-base-openai-detector@6cba99c003b711c7fe94f8a3aa2be35a792cb6fa",
        machine_classes=(0,),
    ),
    "perplexity": Builtin(
        "GPT-2 perplexity",
        "How predictable GPT-2 finds the text. It is not trained to detect anything.",
        "detectors.likelihood:Perplexity",
        model="openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e",
    ),
}
