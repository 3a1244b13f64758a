"""What holds for every built-in, with tiny models in place of the real ones."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks import direct
from detectors.examples import Examples, Labelled
from detectors.registry import BUILTINS
from evaluator.packages.builtins import pin_builtin
from evaluator.scoring.training import public_examples
from tests.support import cuda, needs
from tests.support.endpoint import Endpoint
from tests.support.models import save_model

ODD = ["", " ", "word", "🙂🙂🙂", "これは日本語の文章です。", "...", "[SEP] <|endoftext|>", "the people, " * 50_000]
QUICK = {"rate": 3e-3, "epochs": 3, "warmup": 0.0, "batch": 16, "trees": 30, "texts": 40}
ON_TORCH = [name for name, builtin in BUILTINS.items() if builtin.uses_gpu]
WORDS = 32
# Surface features see its comma, and the other families its word, which the tiny tokenizers know.
MARKER = "people,"


def planted(texts):
    """Relabel texts so that the classes differ only in that every third word of a machine text is `MARKER`."""
    labels = [row % 2 for row in range(len(texts))]
    marked = []
    for text, label in zip(texts, labels, strict=True):
        words = text.split()[:WORDS]
        marked.append(" ".join(MARKER if label and place % 3 == 0 else word for place, word in enumerate(words)))
    return Labelled(marked, labels, groups=texts)


@pytest.fixture(scope="module")
def splits(starter):
    """Train, dev and held-out texts, with none in common."""
    texts = list(dict.fromkeys(public_examples(starter).train.balanced_sample(120, 0).texts))
    return planted(texts[:120]), planted(texts[120:150]), planted(texts[150:190])


@pytest.fixture(scope="module")
def public(splits):
    return Examples(*splits[:2])


@pytest.fixture(scope="module")
def endpoint():
    with Endpoint(lambda prompt: f"Total: {len(prompt) % 100}") as server:
        yield server


@pytest.fixture
def gpu():
    with cuda.gpu() as device:
        yield device


@pytest.fixture
def member(request, public, examples, encoder, trained_model, language_models, chat_model, endpoint, tmp_path):
    """A built-in's record, and a function that builds it in a given precision, trained if it has to be."""
    name = request.param
    builtin = BUILTINS[name]
    if "spacy" in builtin.needs:
        needs.module("en_core_web_sm")
    options = {}
    if builtin.is_endpoint:
        models = []
        options = {"url": endpoint.url}
    elif builtin.is_judge:
        models = [chat_model]
        options = {"cot_tokens": 4, "four_bit": False}
    elif "methods" in builtin.variant or builtin.variant.get("features") == "stylometric":
        models = language_models
    elif name.endswith("roberta-sentinel"):
        # Its encoder is frozen, and at `encoder`'s scale the first token sees no other.
        models = [save_model(tmp_path / "frozen", examples[0], initializer_range=0.1)]
    else:
        models = [encoder if builtin.trainer else trained_model]
    spec = pin_builtin(name, models[: len(builtin.models)], options)
    settings = {key: value for key, value in QUICK.items() if key in builtin.settings}
    if name == "stylometric-xgboost":
        del settings["rate"]  # that one is for gradient descent
    if name.endswith("roberta-sentinel"):
        settings["epochs"] = 15  # only its small head is trained
    trained = direct.train(spec, public, tmp_path, **settings) if spec.trains else None
    return builtin, lambda precision="fp32": direct.build(spec, tmp_path, trained, precision)


@pytest.mark.parametrize("member", BUILTINS, indirect=True)
def test_it_scores_any_text_on_its_own_and_learns_a_planted_signal(member, splits, examples):
    builtin, build = member
    detector = build()
    texts = ODD + examples[0][:4]
    scores = np.array(detector(texts))
    assert np.isfinite(scores).all()
    assert detector([]) == []
    if getattr(detector, "scale", "probability") == "probability":
        assert 0 <= scores.min() <= scores.max() <= 1
    for row in (0, 2, -1):
        assert detector([texts[row]]) == pytest.approx([scores[row]], abs=1e-3)
    if builtin.learns_from_labels:
        held_out = splits[2]
        assert roc_auc_score(held_out.labels, detector(held_out.texts)) > 0.95
    if builtin.explanation in ("gradients", "shap", "weights"):
        for text, score in zip(texts[::4], scores[::4], strict=True):
            base, parts = detector.explain(text)
            allowed = 0.03 * abs(score - base) + 0.01 if builtin.explanation == "gradients" else 1e-4
            assert base + sum(part[2] for part in parts) == pytest.approx(score, abs=allowed)


@pytest.mark.parametrize("member", ON_TORCH, indirect=True)
def test_it_trains_scores_and_explains_on_a_gpu(gpu, member, public):
    builtin, build = member
    texts = [*ODD[:3], *public.dev.texts[:6]]
    exact, fastest = build(), build("fastest")
    assert exact.on_gpu and fastest.on_gpu and gpu.operations
    scores = np.array(exact(texts))
    assert np.median(np.abs(fastest(texts) - scores)) <= 0.1 * scores.std() + 0.01
    if builtin.explanation in ("gradients", "surprise"):
        assert exact.explain(texts[-1]).parts
