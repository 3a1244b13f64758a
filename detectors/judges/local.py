"""A chat model on this machine as a judge: by its next-token logits for yes and no, and by written ratings."""

from typing import Literal, TypedDict, Unpack

import numpy as np
from scipy.special import expit

from detectors import hardware
from detectors.examples import Examples, Training
from detectors.judges import prompts, shots
from detectors.judges.chat import Prompt, Reply
from detectors.likelihood.language_model import LanguageModel
from detectors.protocol import PrecisionOption, UnfitModelError, UsesBackbone
from detectors.storage import load_data, save_data

SHOTS = 3
PRIOR_TEXTS = 50
COT_CHARACTERS = 700
COT_WEIGHT = 0.6


class JudgeOptions(TypedDict):
    """What a user may set on a local judge. `members` holds the defaults."""

    # With "human", the question is put the other way round.
    yes_means: Literal["machine", "human"]
    # The model's bias towards yes, which is subtracted from every answer. A "neutral" prior is read after the bare cue,
    # and a "task" prior is the mean over training texts.
    prior: Literal["none", "neutral", "task"]
    # How much of the text, and of each few-shot example, the model is shown.
    characters: int
    example_characters: int
    # Whether to quantise the model on a GPU.
    four_bit: bool
    # Whether few-shot examples are chosen for each text, or are the same for all.
    retrieve: bool
    # For chain of thought: the longest reply, how near one half a rating is ignored, and whether to rate extra traits.
    cot_tokens: int
    dead_zone: float
    more_traits: bool


class Judge(UsesBackbone):
    """Asks a chat model whether an AI wrote the text, and scores it by the log-odds of the answer.

    `prompting` is "zero-shot", "few-shot" or "cot". With "cot" the model also writes ratings, which are blended in.
    `folder` holds what `train` saved.
    """

    truncated = 0

    def __init__(
        self,
        models: list[str],
        prompting: str,
        precision: PrecisionOption = "fp32",
        folder: str | None = None,
        **options: Unpack[JudgeOptions],
    ) -> None:
        self.prompting = prompting
        self.options = options
        if options["four_bit"] and hardware.best_device().type == "cuda":
            precision = "nf4"
        self.backbone = LanguageModel(models[0], precision)
        self.scale = "probability" if prompting == "cot" else "logit"
        self.answer_ids = [self._token_ids_of(word) for word in ("yes", "no")]
        saved = load_data(folder) if folder else {}
        before, after = prompts.yes_or_no(options["yes_means"])
        self.retriever = None
        if prompting == "few-shot":
            pool = [(text, label) for text, label in saved["pool"]]
            if options["retrieve"]:
                self.retriever = shots.Retriever(pool)
            else:
                before += prompts.answered(pool[:SHOTS], options["yes_means"])
        self.question = Prompt(self.backbone, before, after, prompts.CUE)
        self.prior = 0.0
        if options["prior"] == "task":
            self.prior = float(saved["prior"])
        elif options["prior"] == "neutral":
            self.prior = self._neutral_prior()
        if prompting == "cot":
            traits = prompts.TRAITS + prompts.MORE_TRAITS if options["more_traits"] else prompts.TRAITS
            self.rubric = Prompt(self.backbone, *prompts.rubric(traits, total_out_of=10, evidence=False))

    def __call__(self, texts: list[str]) -> list[float]:
        if not texts:
            return []
        max_characters = COT_CHARACTERS if self.prompting == "cot" else self.options["characters"]
        self.truncated = sum(len(text) > max_characters for text in texts)
        logits = self.yes_log_odds(texts) - self.prior
        if self.options["yes_means"] != "machine":
            logits = -logits
        if self.prompting != "cot":
            return logits.tolist()
        replies = self.rubric.generate([self.rubric_content(text) for text in texts], self.options["cot_tokens"])
        return list(map(self.combine, logits, replies))

    def combine(self, logit: float, reply: Reply) -> float:
        """Return one probability from the direct answer's logit and the written ratings."""
        rating = prompts.confidence(reply.text, total_out_of=10, cut_off=reply.cut_off)
        return ensemble(rating, float(expit(logit)), self.options["dead_zone"])

    def yes_log_odds(self, texts: list[str]) -> np.ndarray:
        """Return the logit of yes minus that of no for each text, before the prior is subtracted."""
        contents = [self.question_content(text) for text in texts]
        logits = np.array(self.question.next_logits(contents, self.answer_ids))
        return logits[:, 0] - logits[:, 1]

    def question_content(self, text: str) -> str:
        """Return the part of the question that varies: any retrieved examples, and then the text."""
        text = text[: self.options["characters"]]
        examples = prompts.answered(self.retriever(text), self.options["yes_means"]) if self.retriever else ""
        return examples + prompts.quoted(text)

    def rubric_content(self, text: str) -> str:
        """Return the part of the request for ratings that varies."""
        return prompts.quoted(text[:COT_CHARACTERS])

    def _neutral_prior(self) -> float:
        empty_prompt = Prompt(self.backbone, before="", after="", cue=prompts.CUE)
        yes, no = empty_prompt.next_logits([""], self.answer_ids)[0]
        return yes - no

    def _token_ids_of(self, word: str) -> list[int]:
        """Return the single tokens that spell a word, in any case and with or without a leading space."""
        spellings = [space + cased for space in ("", " ") for cased in (word, word.title(), word.upper())]
        token_ids = {ids[0] for ids in self.backbone.tokens(spellings)["input_ids"] if len(ids) == 1}
        token_ids.discard(self.backbone.tokenizer.unk_token_id)
        if not token_ids:
            raise UnfitModelError(f"The model has no single token for {word!r}.")
        return sorted(token_ids)


def ensemble(confidence: float | None, direct: float, dead_zone: float) -> float:
    """Blend the written rating into the direct answer's probability, unless it is within `dead_zone` of one half.

    >>> ensemble(0.6, 0.2, 0.1), round(ensemble(0.9, 0.2, 0.1), 2), ensemble(None, 0.0, 0.1)
    (0.2, 0.62, 0.01)
    """
    if confidence is not None and abs(confidence - 0.5) > dead_zone + 1e-9:
        direct = COT_WEIGHT * confidence + (1 - COT_WEIGHT) * direct
    return min(max(direct, 0.01), 0.99)


def train(
    examples: Examples, folder: str, seed: int, models: list[str], prompting: str, **options: Unpack[JudgeOptions]
) -> Training:
    """Save what the prompts need from public text: a pool of examples, and the task prior."""
    saved: dict[str, list[prompts.Shot] | float] = {}
    if prompting == "few-shot":
        saved["pool"] = shots.sample_pool(examples.train, options["example_characters"], seed)
    yield 0
    if options["prior"] == "task":
        without_prior = options.copy()
        without_prior["prior"] = "none"
        judge = Judge(models, "zero-shot", "fastest", **without_prior)
        saved["prior"] = judge.yes_log_odds(examples.train.balanced_sample(PRIOR_TEXTS // 2, seed).texts).mean()
    save_data(folder, **saved)
