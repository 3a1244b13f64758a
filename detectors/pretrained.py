"""What every detector built on a transformers checkpoint shares: loading it safely, feeding it and placing it."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import torch
import transformers

from detectors import hardware, pickles
from detectors.batching import Batcher, pad
from detectors.protocol import Precision, UnfitModelError, UntrainedWeightsError

# For the few architectures that state no limit in either their tokenizer or their configuration.
DEFAULT_MAX_TOKENS = 512
UNLIMITED = 10**9
SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}

Encoding = dict[str, list[list[int]]]

transformers.logging.disable_progress_bar()
transformers.logging.set_verbosity_error()


def load_tokenizer(folder: str, **options: Any) -> Any:
    return transformers.AutoTokenizer.from_pretrained(folder, **SAFELY, **options)


def load_partly(folder: str | None, auto_class: Any, *, new_head: bool = False, **options: Any) -> tuple[Any, set[str]]:
    """A checkpoint in one of the library's own architectures, and the names of the weights that it lacks.

    With `new_head`, weights of another shape than the configuration's count as lacking. Otherwise they are an error.
    """
    options = {"dtype": torch.float32, "attn_implementation": None} | SAFELY | options
    with patch.object(torch, "load", pickles.load):  # transformers calls it for any weights that are not safetensors
        model, report = auto_class.from_pretrained(
            folder, output_loading_info=True, ignore_mismatched_sizes=True, **options
        )
    if report["mismatched_keys"] and not new_head:
        name, saved, expected = min(report["mismatched_keys"])
        raise UnfitModelError(f"Its {name} has shape {list(saved)}, and its config.json asks for {list(expected)}.")
    model.config.use_cache = False
    return model, set(report["missing_keys"]) | {name for name, *_ in report["mismatched_keys"]}


def load_whole(folder: str | None, auto_class: Any, unused: tuple[str, ...] = (), **options: Any) -> Any:
    """`unused` holds the beginnings of the names of weights that may be absent."""
    model, missing = load_partly(folder, auto_class, **options)
    refuse_missing(name for name in missing if not name.startswith(unused))
    return model


def refuse_missing(names: Iterable[str]) -> None:
    if missing := sorted(names):
        raise UntrainedWeightsError(f"The checkpoint has no weights for {', '.join(missing[:8])}.")


class Pretrained:
    """A model with its tokenizer. It was loaded with `hardware.loading_options(precision)`, and is yet to be placed."""

    truncated = 0

    def __init__(self, tokenizer: Any, model: Any, max_tokens: int = UNLIMITED, precision: Precision = "fp32") -> None:
        self.tokenizer, self.model, self.precision = tokenizer, model, precision
        self.known_ids: int = getattr(model.config, "vocab_size", None) or UNLIMITED
        if tokenizer.vocab_size > self.known_ids:
            raise UnfitModelError(
                f"Its tokenizer has {tokenizer.vocab_size:,} tokens, and the model knows only {self.known_ids:,}. "
                "Save the model with the tokenizer that it was trained with."
            )
        if precision in ("bf16", "fp16"):
            hardware.widen_all_but_products(model)
        self.max_tokens = min(self._max_tokens(), max_tokens)
        self.pad_id: int | None = getattr(model.config, "pad_token_id", None)
        if self.pad_id is not None and not 0 <= self.pad_id < self.known_ids:
            self.pad_id = None
        self.device = hardware.best_device()
        self.on_gpu = self.device.type == "cuda"
        self.batcher = Batcher(hardware.token_budget(self.device))

    def exactly(self) -> AbstractContextManager[Any]:
        """A context in which the model, before it is placed, computes in fp32. Shortcuts are tried in it."""
        is_narrow = any(weight.dtype in hardware.SIXTEEN_BITS for weight in self.model.parameters())
        return hardware.Fp32Arithmetic() if is_narrow and self.precision != "nf4" else nullcontext()

    def place(self) -> None:
        hardware.place(self.model, self.device, self.precision)
        self.batcher.streams = hardware.streams(self.device)

    def encode(self, texts: list[str], **options: Any) -> Encoding:
        """Tokenise as an encoder reads, and count the texts that were cut short."""
        encoding = self._encode(texts, self.max_tokens, **options)
        full = [text for text, ids in zip(texts, encoding["input_ids"], strict=True) if len(ids) == self.max_tokens]
        longer = self._encode(full, self.max_tokens + 1)["input_ids"] if full else []
        self.truncated = sum(len(ids) > self.max_tokens for ids in longer)
        return encoding

    def inputs(self, encoding: Encoding, batch: list[int]) -> dict[str, torch.Tensor]:
        return {
            name: pad([rows[i] for i in batch], (self.pad_id or 0) if name == "input_ids" else 0, self.model.device)
            for name, rows in encoding.items()
        }

    def logits(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        """A classifier's logits. BART and T5 refuse a batch in which a text spells their end mark, so it is split."""
        if getattr(self.model.config, "is_encoder_decoder", False):
            ends = (inputs["input_ids"] == self.model.config.eos_token_id).sum(1)
            if ends.min() != ends.max():
                rows = ({name: rows[[row]] for name, rows in inputs.items()} for row in range(len(ends)))
                return torch.cat([self.model(**row).logits for row in rows])
        return self.model(**inputs).logits

    def _encode(self, texts: list[str], max_tokens: int, **options: Any) -> Encoding:
        # A tokenizer that adds no special tokens would turn an empty text into no input at all.
        stand_in = "" if self.tokenizer.num_special_tokens_to_add() else " "
        filled = [text or stand_in for text in texts]
        options |= {"truncation": True, "max_length": max_tokens, "return_attention_mask": True}
        encoding = dict(self.tokenizer(filled, **options))
        if len(self.tokenizer) > self.known_ids:  # tokens were added to the tokenizer alone, and a text may spell one
            unknown = self.tokenizer.unk_token_id or 0
            encoding["input_ids"] = [[i if i < self.known_ids else unknown for i in r] for r in encoding["input_ids"]]
        return encoding

    def _max_tokens(self) -> int:
        positions = getattr(self.model.config, "max_position_embeddings", None) or 0
        table = getattr(getattr(self.model.base_model, "embeddings", None), "position_embeddings", None)
        if (padding := getattr(table, "padding_idx", None)) is not None:
            positions -= padding + 1  # RoBERTa's family numbers positions from after the padding index
        limits = [limit for limit in (self.tokenizer.model_max_length, positions) if 0 < limit < UNLIMITED]
        return int(min(limits, default=DEFAULT_MAX_TOKENS))
