"""What a generator is asked to do, and how it samples."""

from dataclasses import dataclass, field, replace
from typing import Literal

from evaluator.data.facets import POLISH_DEGREES
from evaluator.data.language import ENGLISH, language_name

# Tokenizers spend more tokens on a word of most other languages than on an English one.
TOKENS_BEYOND_ENGLISH = 3


@dataclass(frozen=True)
class Task:
    """A prompt and its sampling settings.

    `prompt` has a `{text}` slot, which is filled from what the task `reads` of a group. A rewrite that
    `keeps_wording` may copy most of its input. The task's repr is part of the journal's keys.
    """

    prompt: str
    reads: Literal["question", "human", "machine"]
    rewrite: bool = False
    chat: bool = True
    temperature: float = 0.7
    top_p: float = 0.9
    repetition_penalty: float = 1.1
    max_new_tokens: int = 150
    keeps_wording: bool = field(default=False, repr=False)

    def in_language(self, language: str) -> "Task":
        """Return the task for texts in a language, whose prompt tells the model to stay in it."""
        if language == ENGLISH:
            return self
        name = language_name(language).replace("{", "{{").replace("}", "}}")
        prompt = self.prompt.replace("\n\n", f" Write in {name}.\n\n", 1) if self.chat else self.prompt
        return replace(self, prompt=prompt, max_new_tokens=TOKENS_BEYOND_ENGLISH * self.max_new_tokens)


def _rewrite(reads: Literal["human", "machine"], how: str) -> Task:
    prompt = f"Rewrite the text below {how} Keep every point and add nothing.\n\nText: {{text}}\n\nRewritten text:"
    return Task(prompt, reads, rewrite=True, temperature=0.8, top_p=0.92, max_new_tokens=256)


def _polish(how: str) -> Task:
    prompt = (
        f"Polish the text below. {how} Keep its meaning, and give only the text.\n\nText: {{text}}\n\nPolished text:"
    )
    return Task(prompt, "human", rewrite=True, repetition_penalty=1.0, max_new_tokens=256, keeps_wording=True)


_POLISH_INSTRUCTIONS = (
    "Make extremely minor changes: correct its mistakes, change a word or two, and leave the rest as it is.",
    "Make minor changes: improve a few words and phrases, and keep every sentence's structure.",
    "Make slightly major changes: reword the sentences that could be clearer.",
    "Make major changes: reword and restructure it wherever that reads better.",
)
# The task "polish" does each of these, and records its key as the text's attack.
POLISH_TASKS = dict(zip(POLISH_DEGREES, map(_polish, _POLISH_INSTRUCTIONS), strict=True))

TASKS = {
    "answer": Task("Answer this question clearly and briefly.\n\n{text}", "question", repetition_penalty=1.0),
    "short-answer": Task("Answer this question in three to five sentences.\n\n{text}", "question"),
    "continuation": Task("{text}", "human", chat=False, temperature=0.8, top_p=0.92, max_new_tokens=120),
    "paraphrase": _rewrite("human", "in completely different words, at the same length."),
    "L1": _rewrite("machine", "in a relaxed, informal tone, mixing short and long sentences."),
    "L2": _rewrite("machine", "in very casual, chatty language, with contractions and slang and without lists."),
}
