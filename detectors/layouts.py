"""The ways in which the Hub's classifiers are saved. Each loader gives a tokenizer and a model with logits."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch import nn
from transformers import AutoConfig, AutoModelForSequenceClassification
from transformers.modeling_outputs import SequenceClassifierOutput

from detectors import hardware
from detectors.labels import HEAD_WEIGHTS
from detectors.pretrained import SAFELY, load_partly, load_tokenizer, load_whole, refuse_missing
from detectors.protocol import UntrainedWeightsError

# What the authors of the mean-pooled layout let their DeBERTa read. Its positions are relative, so it has no limit.
MEAN_POOLED_TOKENS = 768


def pool(states: torch.Tensor, mask: torch.Tensor, pooling: str) -> torch.Tensor:
    """One vector for each text: the first token's state, or the mean over its tokens."""
    return states[:, 0] if pooling == "first" else (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class PooledHead(nn.Module):
    """An encoder, pooled into one logit."""

    def __init__(self, encoder: Any, head: nn.Linear, pooling: str) -> None:
        super().__init__()
        self.base_model, self.head, self.pooling, self.config = encoder, head, pooling, encoder.config
        self.config.num_labels, self.config.problem_type = 1, None
        self.set_attn_implementation = encoder.set_attn_implementation
        if pooling == "mean" and not getattr(self.config, "position_biased_input", True):
            self.reads_tokens = MEAN_POOLED_TOKENS

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def forward(self, **inputs: torch.Tensor) -> SequenceClassifierOutput:
        states = self.base_model(**inputs).last_hidden_state
        return SequenceClassifierOutput(logits=self.head(pool(states, inputs["attention_mask"], self.pooling)))


def _standard(folder: str, base: str | None, **options: Any) -> tuple[Any, Any]:
    return load_tokenizer(folder), load_whole(folder, AutoModelForSequenceClassification, **options)


def _custom_head(folder: str, base: str | None, **options: Any) -> tuple[Any, Any]:
    """`model.*` with `classifier` is mean-pooled. The encoder under its usual name with `dense` reads one token."""
    config = AutoConfig.from_pretrained(base or folder, **SAFELY)
    encoder_class: Any = transformers.MODEL_MAPPING[type(config)]
    weights = {k: v for file in Path(folder).glob("model*.safetensors") for k, v in load_file(file).items()}
    for prefix, name, pooling in (("model", "classifier", "mean"), (encoder_class.base_model_prefix, "dense", "first")):
        body = {key.removeprefix(f"{prefix}."): weights[key] for key in weights if key.startswith(f"{prefix}.")}
        rest = {key.removeprefix(f"{name}."): weights[key] for key in weights if not key.startswith(f"{prefix}.")}
        if set(rest) == {"weight", "bias"} and rest["weight"].shape == (1, config.hidden_size):
            head = nn.Linear(config.hidden_size, 1)
            head.load_state_dict(rest)
            encoder = load_whole(None, encoder_class, ("pooler.",), config=config, state_dict=body, **options)
            return _own_or_base_tokenizer(folder, base, config), PooledHead(encoder, head, pooling).eval()
    raise UntrainedWeightsError("The checkpoint's head is in no layout that Detectboard knows.")


def _adapter(folder: str, base: str | None, **options: Any) -> tuple[Any, Any]:
    """A PEFT adapter, merged into its base. Whatever the base lacks, the adapter must supply."""
    from peft import PeftModel

    saved = {
        k.removeprefix("base_model.model."): v for k, v in load_file(f"{folder}/adapter_model.safetensors").items()
    }
    heads = [saved[name] for name in HEAD_WEIGHTS if name in saved]
    size: dict[str, Any] = {"num_labels": len(heads[0]), "new_head": True} if heads else {}
    model, missing = load_partly(base, AutoModelForSequenceClassification, **size, **options)
    refuse_missing(missing - set(saved))
    hardware.widen_all_but_products(model)  # before the adapter's head is copied in
    tokenizer = _own_or_base_tokenizer(folder, base, model.config)
    return tokenizer, PeftModel.from_pretrained(model, folder, torch_device="cpu").merge_and_unload().eval()


def _own_or_base_tokenizer(folder: str, base: str | None, config: Any) -> Any:
    has_own = any(any(Path(folder).glob(pattern)) for pattern in ("tokenizer.json", "vocab.*", "*.model"))
    return load_tokenizer(folder if has_own or base is None else base, config=config)


LOADERS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "standard": _standard,
    "custom": _custom_head,
    "adapter": _adapter,
}
