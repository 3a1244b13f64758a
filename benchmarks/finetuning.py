"""One epoch of DistilBERT with the paper's settings, beside `Trainer` with the same.

The paper's FP16 needs a GPU, so on a CPU `Trainer` runs in fp32. It pads each batch to its longest text.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import transformers
from sklearn.metrics import roc_auc_score

from benchmarks import direct, inputs
from benchmarks.table import Row, timed
from detectors.examples import Examples, Labelled
from evaluator.packages.builtins import pin_builtin

TRAIN, TEST = 192, 200


def with_trainer(base: str, train: Labelled, out: Path) -> Path:
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    transformers.set_seed(42)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base, dropout=0.2, attention_dropout=0.2)
    data = [
        tokenizer(t, truncation=True, max_length=512) | {"label": y}
        for t, y in zip(train.texts, train.labels, strict=True)
    ]
    arguments = transformers.TrainingArguments(
        str(out),
        num_train_epochs=1,
        per_device_train_batch_size=32,
        learning_rate=2e-5,
        weight_decay=0.01,
        warmup_steps=0.06,
        fp16=torch.cuda.is_available(),
        save_strategy="no",
        disable_tqdm=True,
    )
    trainer = transformers.Trainer(model, arguments, train_dataset=list(map(dict, data)), processing_class=tokenizer)
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    trainer.save_model()
    return out


def rows(corpora: Path) -> Iterator[Row]:
    texts, labels = inputs.hc3(corpora, TRAIN + TEST)
    spec = pin_builtin("distilbert")
    scratch = inputs.scratch()
    train = Labelled(texts[:TRAIN], labels[:TRAIN].tolist(), groups=texts[:TRAIN])
    base = direct.options_of(spec, scratch)["models"][0]
    theirs, their_seconds = timed(lambda: with_trainer(base, train, scratch / "theirs"))
    ours, seconds = timed(lambda: direct.train(spec, Examples(train), scratch))
    aurocs = (
        roc_auc_score(labels[TRAIN:], np.array(direct.build(spec, scratch, each)(texts[TRAIN:])))
        for each in (ours, theirs)
    )
    notes = "AUROC {:.3f} against {:.3f}".format(*aurocs)
    yield Row(f"Fine-tuning DistilBERT on {TRAIN} texts", "`Trainer`", their_seconds, seconds, "2", notes)
