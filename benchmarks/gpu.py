"""The CUDA path, with no network: `python -m benchmarks.gpu`.

The models are RoBERTa-base and GPT-2 in shape, with random weights, and the texts are the starter's. So it measures
time and agreement, not accuracy. `--small` runs the same steps on tiny models, on any device.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from benchmarks import direct, inputs
from benchmarks.plain import Plain
from benchmarks.scoring import best_pipeline, compare, piped
from benchmarks.table import HEADINGS, Row, timed
from detectors.examples import Examples, Labelled
from evaluator import fixtures
from evaluator.data.tables import read_table
from evaluator.packages.builtins import pin_builtin
from evaluator.packages.weights import pin_weights
from evaluator.sandbox import devices
from evaluator.sandbox.selfcheck import sandbox_problem

TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def long_texts(count: int) -> list[str]:
    pieces = [
        text for file in sorted(fixtures.FOLDER.glob("starter/*.jsonl")) for text in read_table(file, ["text"]).texts()
    ]
    generator = np.random.default_rng(0)
    return [
        f"{n}. " + " ".join(pieces[i] for i in generator.integers(len(pieces), size=1 + n % 4)) for n in range(count)
    ]


def save(kind: str, auto_class: type, texts: list[str], **sizes: int) -> Path:
    (core := ByteLevelBPETokenizer()).train_from_iterator(
        texts[:2000], 20_000, show_progress=False, special_tokens=["<s>", "<pad>"]
    )
    special = {"eos_token": "<s>", "pad_token": "<pad>", "model_max_length": 510}
    transformers.PreTrainedTokenizerFast(tokenizer_object=core._tokenizer, **special).save_pretrained(
        folder := inputs.scratch()
    )
    torch.manual_seed(0)
    auto_class.from_config(transformers.AutoConfig.for_model(kind, **sizes)).save_pretrained(folder)
    return folder


def rows(count: int, sizes: dict[str, int], *, sandbox: bool) -> Iterator[Row]:
    texts, labels = long_texts(count), np.arange(count) % 2
    encoder = save("roberta", transformers.AutoModelForSequenceClassification, texts, **sizes)
    yield from compare(f"RoBERTa, {count:,} texts", str(encoder), texts, labels, "20", sandbox=sandbox)

    spec, (dtype, batch) = pin_weights(encoder, [0]), best_pipeline(str(encoder), texts[: count // 20], (16, 64, 256))
    pipeline = transformers.pipeline("text-classification", str(encoder), dtype=dtype)
    expected, theirs = timed(lambda: piped(pipeline, spec, texts, batch_size=batch))
    detector = direct.build(spec, inputs.scratch())
    scores, ours = timed(lambda: np.array(detector(texts)))
    notes = f"{detector.precision}; probabilities differ by {np.abs(1 / (1 + np.exp(-scores)) - expected).max():.4f}"
    yield Row("Scoring alone", f"`pipeline` ({dtype}, batch {batch})", theirs, ours, "2", notes)

    if detector.on_gpu:  # with little room, the batches must shrink and the scores stay
        torch.cuda.empty_cache()
        limit = torch.cuda.memory_reserved() + 10**8
        torch.cuda.set_per_process_memory_fraction(limit / torch.cuda.get_device_properties(0).total_memory)
        squeezed, seconds = timed(lambda: np.array(detector(texts)))
        torch.cuda.set_per_process_memory_fraction(1.0)
        notes = f"Batches of {detector.batcher.budget:,} tokens; scores moved by {np.abs(squeezed - scores).max():.4f}"
        yield Row("Scoring with 100 MB to spare", "", None, seconds, "", notes)

    few, model = texts[: count // 10], save("gpt2", transformers.AutoModelForCausalLM, texts, **sizes)
    plain, curvature = Plain([str(model)]), direct.build(pin_builtin("fast-detectgpt", [model]), inputs.scratch())
    expected, theirs = timed(lambda: np.array([plain.likelihood("fast-detectgpt", text) for text in few]))
    scores, ours = timed(lambda: np.array(curvature(few)))
    yield Row(
        "Fast-DetectGPT",
        "A one-text fp32 loop",
        theirs,
        ours,
        "4",
        f"Scores differ by {np.abs(scores - expected).max():.4f}",
    )

    examples = Examples(Labelled(few, labels[: len(few)].tolist(), few))
    for name, models in (("roberta", [encoder]), ("cnn", [])):
        member, scratch = pin_builtin(name, models), inputs.scratch()
        trained, seconds = timed(
            lambda member=member, scratch=scratch: direct.train(member, examples, scratch, epochs=1)
        )
        parts = direct.build(member, scratch, trained, "fp32").explain(few[0]).parts
        yield Row(f"Training `{name}` on {len(few):,} texts", "", None, seconds, "", f"It explains {len(parts)} tokens")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true")
    if not (small := parser.parse_args().small) and not torch.cuda.is_available():
        parser.error("torch finds no GPU.")
    problem = sandbox_problem()
    print(
        f"On {devices.name(torch.cuda.is_available())}, {'without' if problem else 'in'} the sandbox. {problem or ''}"
    )
    print(f"\n{HEADINGS}")
    for row in rows(200 if small else 10_000, TINY if small else {}, sandbox=not problem):
        print(row, flush=True)
