"""A model behind an OpenAI-compatible endpoint as a judge. Every text that it scores leaves this machine."""

import os
from concurrent.futures import ThreadPoolExecutor

from detectors import openai_api
from detectors.examples import Examples, Training
from detectors.judges import prompts, shots
from detectors.reasoning import without_reasoning
from detectors.storage import load_data, save_data

SHOTS = 5
EXAMPLE_CHARACTERS = 250
CONCURRENT_REQUESTS = 8
REMINDER = 'Answer with one line, "Total: N", where N is from 0 to 100.'


class EndpointJudge:
    """Asks the model to rate the first `characters` of each text, in a reply of at most `tokens` tokens."""

    def __init__(
        self, prompting: str, url: str, model: str, characters: int, tokens: int, folder: str | None = None
    ) -> None:
        self.max_characters = characters
        self.max_tokens = tokens
        self.before, self.after = prompts.rubric(prompts.TRAITS, total_out_of=100, evidence=prompting == "cot")
        if prompting == "few-shot" and folder:
            self.before += prompts.rated(load_data(folder)["pool"])
        self.client = openai_api.Client(url, model, os.environ.get("DETECTBOARD_JUDGE_KEY"))

    def __call__(self, texts: list[str]) -> list[float]:
        with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
            return list(pool.map(self._score, texts))

    def _score(self, text: str) -> float:
        """Ask for a rating, with one reminder. Guessing a score for a text would put noise on the board."""
        prompt = self.before + prompts.quoted(text[: self.max_characters]) + self.after
        messages = [{"role": "user", "content": prompt}]
        problem = "gave no rating for a text, even after a reminder."
        for _ in range(2):
            reply = self.client.complete({"messages": messages, "temperature": 0}, self.max_tokens)
            share = prompts.confidence(reply.text, total_out_of=100, cut_off=reply.cut_off)
            if share is not None:
                return share
            if reply.cut_off:
                problem = (
                    f"was cut off by the token limit before its rating. The setting `tokens` is {self.max_tokens}."
                )
            answer = without_reasoning(reply.text).strip() or "..."  # some servers refuse an empty turn
            messages += [{"role": "assistant", "content": answer}, {"role": "user", "content": REMINDER}]
        raise openai_api.EndpointError(f"{self.client.url} {problem}")


def train(examples: Examples, folder: str, seed: int, **ignored: object) -> Training:
    """Save the examples that a few-shot judge is shown."""
    save_data(folder, pool=shots.sample_pool(examples.train, EXAMPLE_CHARACTERS, seed)[:SHOTS])
    yield 1
