"""What a generator is asked to do, and how it samples."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Task:
    """A prompt and its sampling settings.

    `prompt` has a `{text}` slot, which is filled from what the task `reads` of a group.
    """

    prompt: str
    reads: Literal["question", "human", "machine"]
    rewrite: bool = False
    chat: bool = True
    temperature: float = 0.7
    top_p: float = 0.9
    repetition_penalty: float = 1.1
    max_new_tokens: int = 150


def _rewrite(reads: Literal["human", "machine"], how: str) -> Task:
    prompt = f"Rewrite the text below {how} Keep every point and add nothing.\n\nText: {{text}}\n\nRewritten text:"
    return Task(prompt, reads, rewrite=True, temperature=0.8, top_p=0.92, max_new_tokens=256)


TASKS = {
    "answer": Task("Answer this question clearly and briefly.\n\n{text}", "question", repetition_penalty=1.0),
    "short-answer": Task("Answer this question in three to five sentences.\n\n{text}", "question"),
    "continuation": Task("{text}", "human", chat=False, temperature=0.8, top_p=0.92, max_new_tokens=120),
    "paraphrase": _rewrite("human", "in completely different words, at the same length."),
    "L1": _rewrite("machine", "in a relaxed, informal tone, mixing short and long sentences."),
    "L2": _rewrite("machine", "in very casual, chatty language, with contractions and slang and without lists."),
}
