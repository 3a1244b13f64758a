"""A chat model on this machine as a judge: by its next-token logits for yes and no, and by written ratings."""

from typing import Any

import numpy as np
from scipy.special import expit

from detectors import hardware
from detectors.examples import Examples, Training
from detectors.judges import prompts, shots
from detectors.judges.chat import Prompt, Reply
from detectors.likelihood.language_model import LanguageModel
from detectors.protocol import PrecisionOption, RunsModel, UnfitModelError
from detectors.storage import load_data, save_data

SHOTS = 3
PRIOR_TEXTS = 50
COT_CHARACTERS = 700
COT_WEIGHT = 0.6


class Judge(RunsModel):
    """`prompting` is "zero-shot", "few-shot" or "cot". With `yes_means` "human", the question is put the other way.

    The prior is the model's lean towards yes, and is taken off every answer. A "neutral" one is read after the bare
    cue, and a "task" one is the mean over training texts.
    """

    truncated = 0

    def __init__(
        self,
        models: list[str],
        prompting: str,
        precision: PrecisionOption = "fp32",
        folder: str | None = None,
        **options: Any,
    ) -> None:
        self.prompting, self.options = prompting, options
        if options["four_bit"] and hardware.best_device().type == "cuda":
            precision = "nf4"
        self.runner = LanguageModel(models[0], precision)
        self.scale = "probability" if prompting == "cot" else "logit"
        self.answers = [self._spellings(word) for word in ("yes", "no")]
        learnt = load_data(folder) if folder else {}
        before, after = prompts.yes_or_no(options["yes_means"])
        self.retriever = None
        if prompting == "few-shot":
            pool = [(text, label) for text, label in learnt["pool"]]
            if options["retrieve"]:
                self.retriever = shots.Retriever(pool)
            else:
                before += prompts.answered(pool[:SHOTS], options["yes_means"])
        self.question = Prompt(self.runner, before, after, prompts.CUE)
        self.prior = self._prior(learnt)
        if prompting == "cot":
            traits = prompts.TRAITS + prompts.MORE_TRAITS * options["more_traits"]
            self.rubric = Prompt(self.runner, *prompts.rubric(traits, total_out_of=10, evidence=False))

    def __call__(self, texts: list[str]) -> list[float]:
        if not texts:
            return []
        shown = COT_CHARACTERS if self.prompting == "cot" else self.options["characters"]
        self.truncated = sum(len(text) > shown for text in texts)
        logits = (self.leans(texts) - self.prior) * (1 if self.options["yes_means"] == "machine" else -1)
        if self.prompting != "cot":
            return logits.tolist()
        replies = self.rubric.write(list(map(self.cot_filling, texts)), self.options["cot_tokens"])
        return list(map(self.combine, logits, replies))

    def combine(self, logit: float, reply: Reply) -> float:
        rating = prompts.confidence(reply.text, 10, cut_off=reply.cut_off)
        return ensemble(rating, float(expit(logit)), self.options["dead_zone"])

    def cot_filling(self, text: str) -> str:
        return prompts.quoted(text[:COT_CHARACTERS])

    def leans(self, texts: list[str]) -> np.ndarray:
        """The logit of yes less that of no."""
        logits = np.array(self.question.next_logits(list(map(self.filling, texts)), self.answers))
        return logits[:, 0] - logits[:, 1]

    def filling(self, text: str) -> str:
        text = text[: self.options["characters"]]
        examples = prompts.answered(self.retriever(text), self.options["yes_means"]) if self.retriever else ""
        return examples + prompts.quoted(text)

    def _prior(self, learnt: dict[str, Any]) -> float:
        if self.options["prior"] == "task":
            return float(learnt["prior"])
        if self.options["prior"] == "none":
            return 0
        ((yes, no),) = Prompt(self.runner, "", "", prompts.CUE).next_logits([""], self.answers)
        return yes - no

    def _spellings(self, word: str) -> list[int]:
        variants = [space + spelt for space in ("", " ") for spelt in (word, word.title(), word.upper())]
        unknown = self.runner.tokenizer.unk_token_id
        if not (found := {ids[0] for ids in self.runner.tokens(variants)["input_ids"] if len(ids) == 1} - {unknown}):
            raise UnfitModelError(f"The model has no single token for {word!r}.")
        return sorted(found)


def ensemble(confidence: float | None, direct: float, dead_zone: float) -> float:
    """Written ratings count only when they are further from one half than `dead_zone`.

    >>> ensemble(0.6, 0.2, 0.1), round(ensemble(0.9, 0.2, 0.1), 2), ensemble(None, 0.0, 0.1)
    (0.2, 0.62, 0.01)
    """
    if confidence is not None and abs(confidence - 0.5) > dead_zone + 1e-9:
        direct = COT_WEIGHT * confidence + (1 - COT_WEIGHT) * direct
    return min(max(direct, 0.01), 0.99)


def train(examples: Examples, folder: str, seed: int, models: list[str], prompting: str, **options: Any) -> Training:
    """Keeps what the prompts need from public text: a pool of examples, and the task prior."""
    learnt: dict[str, Any] = {}
    if prompting == "few-shot":
        learnt["pool"] = shots.pool_of(examples.train, options["example_characters"], seed)
    yield 0
    if options["prior"] == "task":
        judge = Judge(models, "zero-shot", "fastest", **options | {"prior": "none"})
        learnt["prior"] = judge.leans(examples.train.balanced_sample(PRIOR_TEXTS // 2, seed).texts).mean()
    save_data(folder, **learnt)
