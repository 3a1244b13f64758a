"""Batched sampling from a transformers model on this machine."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, RepetitionPenaltyLogitsProcessor

from detectors import hardware
from evaluator.generation.tasks import Task


class LocalGenerator:
    def __init__(self, model: str, revision: str) -> None:
        device = hardware.best_device()
        self.precision = hardware.fastest_precision(device)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(model, revision=revision, padding_side="left")
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.model: Any = AutoModelForCausalLM.from_pretrained(model, revision=revision, dtype=torch.float32)
        hardware.place(self.model, device, self.precision, max_tokens=hardware.LONGEST_PLAIN_ATTENTION)

    def __call__(self, task: Task, texts: list[str], seed: int) -> list[str]:
        """One output for each text, without the prompt."""
        prompts = [task.prompt.format(text=text) for text in texts]
        if task.rewrite:
            chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = self.tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        inputs = self.tokenizer(prompts, padding=True, add_special_tokens=not task.rewrite, return_tensors="pt")
        start = inputs["input_ids"].shape[1]
        # Penalising the prompt's words too would steer a rewrite away from its own subject.
        penalty = RepetitionPenaltyLogitsProcessor(task.repetition_penalty, prompt_ignore_length=start)
        torch.manual_seed(seed)
        outputs = self.model.generate(
            **inputs.to(self.model.device),
            do_sample=True,
            temperature=task.temperature,
            top_k=50,
            top_p=task.top_p,
            logits_processor=[penalty],
            max_new_tokens=task.max_new_tokens,
            pad_token_id=self.tokenizer.pad_token_id,
        )
        return self.tokenizer.batch_decode(outputs[:, start:], skip_special_tokens=True)
