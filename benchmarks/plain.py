"""The built-ins as they are usually written: one text at a time, in fp32, with the model's full logits."""

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from detectors.judges.chat import Reply
from detectors.judges.local import Judge


class Plain:
    def __init__(self, models: list[str]) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.tokenizer = AutoTokenizer.from_pretrained(models[0])
        self.models = [AutoModelForCausalLM.from_pretrained(m, dtype=torch.float32).to(self.device) for m in models]

    def ids(self, text: str, max_tokens: int = 512) -> torch.Tensor:
        return torch.tensor([self.tokenizer.encode(text, add_special_tokens=False)[:max_tokens]], device=self.device)

    @torch.inference_mode()
    def likelihood(self, method: str, text: str) -> float:
        ids = self.ids(text)
        logs = [model(ids).logits[0].log_softmax(-1) for model in self.models]
        likelihoods = [each[:-1].gather(1, ids[0, 1:, None])[:, 0] for each in logs]
        if method == "perplexity":
            return -likelihoods[0].mean().item()
        if method in ("log-rank", "gltr"):
            ranks = 1.0 + (logs[0][:-1] > likelihoods[0][:, None]).sum(1)
            return (-ranks.log().mean() if method == "log-rank" else (ranks <= 11).float().mean()).item()
        if method == "binoculars":
            return (likelihoods[0].mean() / (logs[1].exp() * logs[0]).sum(1).mean()).item()
        if method == "fast-detectgpt":
            probabilities, scoring = logs[-1][:-1].exp(), logs[0][:-1]
            mean = (probabilities * scoring).sum(1)
            variance = (probabilities * scoring.square()).sum(1) - mean.square()
            return ((likelihoods[0] - mean).sum() / variance.sum().sqrt()).item()
        gaps = likelihoods[0] - likelihoods[1]
        return (gaps.mean() if method == "contrast" else -gaps.var(correction=0)).item()

    @torch.inference_mode()
    def judge(self, judge: Judge, text: str) -> float:
        """Return a judge's logit. `judge` supplies the prompt and the prior, so that both sides ask the same."""
        question = judge.question
        ids = torch.tensor([question.prefix + question.rows([judge.question_content(text)])[0]], device=self.device)
        logits = self.models[0](ids).logits[0, -1]
        yes, no = (logits[tokens].max().item() for tokens in judge.answer_ids)
        return yes - no - judge.prior

    @torch.inference_mode()
    def reply(self, judge: Judge, text: str) -> Reply:
        rubric, tokens = judge.rubric, judge.options["cot_tokens"]
        ids = torch.tensor([rubric.prefix + rubric.rows([judge.rubric_content(text)], tokens)[0]], device=self.device)
        generated = self.models[0].generate(
            ids, attention_mask=torch.ones_like(ids), max_new_tokens=tokens, do_sample=False
        )
        new = generated[0, ids.shape[1] :].tolist()
        has_ended = np.isin(new[-1], self.models[0].generation_config.eos_token_id)
        return Reply(self.tokenizer.decode(new, skip_special_tokens=True), cut_off=not has_ended)
