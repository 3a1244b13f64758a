"""A model behind an OpenAI-compatible endpoint as a judge. Every text that it scores leaves this machine."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from detectors import openai_api
from detectors.examples import Examples, Training
from detectors.judges import prompts, shots
from detectors.reasoning import without_reasoning
from detectors.storage import load_data, save_data

SHOTS = 5
EXAMPLE_CHARACTERS = 250
SIMULTANEOUS = 8
REMINDER = 'Answer with one line, "Total: N", where N is from 0 to 100.'


class EndpointJudge:
    def __init__(
        self, prompting: str, url: str, model: str, characters: int, tokens: int, folder: str | None = None
    ) -> None:
        self.characters, self.tokens = characters, tokens
        self.before, self.after = prompts.rubric(prompts.TRAITS, total_out_of=100, evidence=prompting == "cot")
        if prompting == "few-shot" and folder:
            self.before += prompts.rated(load_data(folder)["pool"])
        self.client = openai_api.Client(url, model, os.environ.get("DETECTBOARD_JUDGE_KEY"))

    def __call__(self, texts: list[str]) -> list[float]:
        with ThreadPoolExecutor(SIMULTANEOUS) as pool:
            return list(pool.map(self._score, texts))

    def _score(self, text: str) -> float:
        """Ask for a rating, with one reminder. Guessing a score for a text would put noise on the board."""
        messages = [{"role": "user", "content": self.before + prompts.quoted(text[: self.characters]) + self.after}]
        problem = "gave no rating for a text, even after a reminder."
        for _ in range(2):
            reply = self.client.complete({"messages": messages, "temperature": 0}, self.tokens)
            if (share := prompts.confidence(reply.text, 100, cut_off=reply.cut_off)) is not None:
                return share
            if reply.cut_off:
                problem = f"was cut off by the token limit before its rating. The setting `tokens` is {self.tokens}."
            answer = without_reasoning(reply.text).strip() or "..."  # some servers refuse an empty turn
            messages += [{"role": "assistant", "content": answer}, {"role": "user", "content": REMINDER}]
        raise openai_api.EndpointError(f"{self.client.url} {problem}")


def train(examples: Examples, folder: str, seed: int, **options: Any) -> Training:
    save_data(folder, pool=shots.pool_of(examples.train, EXAMPLE_CHARACTERS, seed)[:SHOTS])
    yield 1
