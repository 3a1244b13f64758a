"""Batched sampling from a transformers model on this machine."""

import torch
import transformers

from detectors import reasoning
from evaluator.building.generation.loading import load_on_device
from evaluator.building.generation.tasks import Task
from evaluator.errors import InputError

# A rewrite that reaches this multiple of its source's tokens would be rejected as too long anyway.
MAX_REWRITE_RATIO = 1.6


class LocalGenerator:
    """Samples text from a causal language model, in the fastest precision that the device has."""

    def __init__(self, model: str, revision: str | None) -> None:
        self.name = model
        self.tokenizer, self.model = load_on_device(
            transformers.AutoModelForCausalLM, model, revision, fastest_precision=True
        )
        self.model.config.use_cache = True  # the loader turns it off, since scoring reads each text once
        self.tokenizer.padding_side = "left"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token

    def __call__(self, task: Task, texts: list[str], seeds: list[int]) -> list[str]:
        """Return one output for each text, without the prompt.

        A batch is sampled from its first seed.
        """
        prompts = [task.prompt.format(text=text) for text in texts]
        if task.chat:
            if not self.tokenizer.chat_template:
                raise InputError(f"{self.name} has no chat template. This task needs an instruction-tuned model.")
            chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = self.tokenizer.apply_chat_template(
                chats, add_generation_prompt=True, tokenize=False, enable_thinking=False
            )
        inputs = self.tokenizer(prompts, padding=True, add_special_tokens=not task.chat, return_tensors="pt")
        prompt_length = inputs["input_ids"].shape[1]
        max_new_tokens = task.max_new_tokens
        if task.rewrite:
            longest = max(map(len, self.tokenizer(texts)["input_ids"]))
            max_new_tokens = min(max_new_tokens, round(MAX_REWRITE_RATIO * longest))
        # Penalising the prompt's words too would steer a rewrite away from its own subject.
        penalty = transformers.RepetitionPenaltyLogitsProcessor(
            task.repetition_penalty, prompt_ignore_length=prompt_length
        )
        torch.manual_seed(seeds[0])
        try:
            outputs = self.model.generate(
                **inputs.to(self.model.device),
                do_sample=True,
                temperature=task.temperature,
                top_k=50,
                top_p=task.top_p,
                repetition_penalty=1.0,
                logits_processor=[penalty],
                max_new_tokens=max_new_tokens,
                pad_token_id=self.tokenizer.pad_token_id,
            )
        except torch.OutOfMemoryError:
            raise InputError(
                f"{self.name} ran out of memory. Lower its batch and build again: no text is lost."
            ) from None
        written = self.tokenizer.batch_decode(outputs[:, prompt_length:], skip_special_tokens=True)
        return [reasoning.opened_by(prompt) + text for prompt, text in zip(prompts, written, strict=True)]
