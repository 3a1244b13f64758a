"""What a generator is asked to do with a text, and how it samples."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    """`prompt` has a `{text}` slot. A rewrite goes through the model's chat template; anything else is completed."""

    prompt: str
    rewrite: bool = True
    temperature: float = 0.8
    top_p: float = 0.92
    repetition_penalty: float = 1.1
    max_new_tokens: int = 120


def _rewrite(how: str) -> Task:
    return Task(f"Rewrite the text below {how} Keep every point and add nothing.\n\nText: {{text}}\n\nRewritten text:")


TASKS = {
    "continuation": Task("From a State of the Union address:\n\n{text}", rewrite=False),
    "paraphrase": _rewrite("in completely different words, at the same length."),
    "L1": _rewrite("in a relaxed, informal tone, mixing short and long sentences."),
    "L2": _rewrite("in very casual, chatty language, with contractions and slang."),
}
