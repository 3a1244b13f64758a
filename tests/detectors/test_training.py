import pytest
import torch
import transformers
from hypothesis import assume, given
from hypothesis import strategies as st

from benchmarks import direct
from detectors.examples import Examples, Labelled
from detectors.neural import finetuning
from detectors.neural.attribution import integrated_gradients
from detectors.neural.training_loop import TrainingLoop
from detectors.pretrained import load_tokenizer
from detectors.protocol import UnfitDataError
from evaluator.packages.builtins import pin_builtin
from evaluator.scoring.training import public_examples
from tests.support.models import save_model


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 30)), min_size=4, max_size=80), st.integers(0, 9))
def test_validation_holds_out_whole_groups_with_both_classes(rows, seed):
    labels, groups = map(list, zip(*rows, strict=True))
    assume(len(set(labels)) == 2)
    try:
        train, dev = Examples(Labelled(list(range(len(rows))), labels, groups)).with_validation(seed)
    except UnfitDataError:
        assume(False)
    assert sorted(train.texts + dev.texts) == list(range(len(rows)))
    assert not set(train.groups) & set(dev.groups)
    assert set(train.labels) == set(dev.labels) == {0, 1}


def test_a_batch_in_parts_has_the_gradient_of_the_whole_batch(encoder, examples, monkeypatch):
    classifier = finetuning.TrainableClassifier(str(encoder), max_tokens=64, dropout=0.0, half_precision=False)
    encoding = classifier.encode([text[: 20 * index] for index, text in enumerate(examples[0][:16])])

    def gradient(part_tokens):
        monkeypatch.setitem(finetuning.MICRO_BATCH_TOKENS, "cpu", part_tokens)
        classifier.model.zero_grad()
        for loss in classifier.losses(encoding, torch.tensor([0, 1] * 8), list(range(16))):
            loss.backward()
        return torch.cat([parameter.grad.flatten() for parameter in classifier.model.parameters()])

    torch.testing.assert_close(gradient(100), gradient(10**6))


def test_fine_tuning_reaches_the_weights_that_transformers_trainer_does(examples, tmp_path, monkeypatch):
    """With no dropout, and every text in each batch, neither leaves anything to chance."""
    monkeypatch.setitem(finetuning.MICRO_BATCH_TOKENS, "cpu", 200)
    base, labels = save_model(tmp_path / "base", examples[0], "roberta"), [0, 1] * 8
    texts = [text[: 20 + 10 * index] for index, text in enumerate(examples[0][:16])]
    settings = {"dropout": 0.0, "half_precision": False, "batch": 16, "epochs": 20, "rate": 1e-3, "decay": 0.1}
    ours = direct.train(pin_builtin("roberta", [base]), Examples(Labelled(texts, labels, texts)), tmp_path, **settings)

    load, tokenizer = transformers.AutoModelForSequenceClassification.from_pretrained, load_tokenizer(str(base))
    theirs = load(base, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
    arguments = transformers.TrainingArguments(
        str(tmp_path / "trainer"),
        num_train_epochs=20,
        per_device_train_batch_size=16,
        learning_rate=1e-3,
        weight_decay=0.1,
        warmup_steps=0.06,
        save_strategy="no",
        use_cpu=True,
    )
    rows = [{**tokenizer(text, truncation=True), "label": label} for text, label in zip(texts, labels, strict=True)]
    transformers.Trainer(theirs, arguments, train_dataset=rows, processing_class=tokenizer).train()

    # A key's bias changes no output, so its gradient is rounding noise, which Adam magnifies.
    start, found, expected = (
        torch.cat([weight.flatten() for name, weight in model.named_parameters() if not name.endswith("key.bias")])
        for model in (load(base), load(ours), theirs)
    )
    assert (found - expected).norm() < 1e-4 * (expected - start).norm()


def test_the_best_epoch_is_kept_and_patience_ends_training():
    model, ratings, seen = torch.nn.Linear(1, 1), iter([0.5, 0.9, 0.7, 0.9, 1.0]), []

    def validate():
        seen.append(model.bias.item())
        return next(ratings)

    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    loop = TrainingLoop(model, optimizer, lambda rows: [model.bias.sum()], validate=validate, patience=2)
    list(loop.run(4, batch_size=2, epochs=9))
    assert (len(seen), model.bias.item()) == (4, seen[1])


@pytest.mark.parametrize("kind", ["roberta", "electra", "distilbert", "deberta-v2"])
def test_each_of_the_papers_architectures_trains_the_same_from_one_seed(kind, starter, examples, tmp_path):
    sizes = {"hidden_dim": 64} if kind == "distilbert" else {"embedding_size": 32, "pooler_hidden_size": 32}
    spec = pin_builtin("bert", [save_model(tmp_path / "base", examples[0], kind, **sizes)])
    public = Examples(public_examples(starter).train.balanced_sample(20, 0))
    first, second = (direct.train(spec, public, tmp_path) / "model.safetensors" for _ in range(2))
    assert first.read_bytes() == second.read_bytes() != (tmp_path / "base/model.safetensors").read_bytes()
    detector = direct.build(spec, tmp_path, first.parent, "fp32")
    base, parts = detector.explain(text := examples[0][0])
    (score,) = detector([text])
    assert base + sum(part[2] for part in parts) == pytest.approx(score, abs=0.03 * abs(score - base) + 0.01)


def test_attributions_stay_complete_where_the_score_changes_abruptly():
    embeddings, ids = torch.nn.Embedding.from_pretrained(torch.tensor([[0.0], [1.0], [3.0]])), torch.tensor([[1, 2]])
    base, shares = integrated_gradients(
        lambda: torch.sigmoid(200 * (embeddings(ids).sum((1, 2)) - 1.234)), [embeddings], ids, torch.zeros_like(ids)
    )
    assert [base, *shares] == pytest.approx([0, 0.25, 0.75], abs=0.02)
