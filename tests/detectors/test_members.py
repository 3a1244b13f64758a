"""What holds for every built-in, with tiny models in place of the real ones."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks import direct
from detectors.registry import BUILTINS
from evaluator.packages.builtins import pin_builtin
from evaluator.scoring.training import public_examples
from tests.support import cuda, needs
from tests.support.endpoint import Endpoint

ODD = ["", " ", "word", "🙂🙂🙂", "これは日本語の文章です。", "...", "[SEP] <|endoftext|>", "the people, " * 50_000]
QUICK = {"rate": 3e-3, "epochs": 3, "warmup": 0.0, "batch": 16, "trees": 30, "texts": 40}
ON_TORCH = [name for name, builtin in BUILTINS.items() if builtin.models or name == "cnn"]
LEARNERS = ("Classical", "Stylometric", "CNN", "Encoder", "Sentinel")


@pytest.fixture(scope="module")
def public(starter):
    found = public_examples(starter)
    return found._replace(train=found.train.balanced_sample(60, 0), dev=found.dev.balanced_sample(15, 0))


@pytest.fixture(scope="module")
def endpoint():
    with Endpoint(lambda prompt: f"Total: {len(prompt) % 100}") as server:
        yield server


@pytest.fixture
def gpu():
    with cuda.gpu() as device:
        yield device


@pytest.fixture
def member(request, public, encoder, trained_model, language_models, chat_model, endpoint, tmp_path):
    name, builtin = request.param, BUILTINS[request.param]
    if "spacy" in builtin.needs:
        needs.module("en_core_web_sm")
    tiny = {"LLM judge": [chat_model], "Likelihood": language_models, "Stylometric": language_models}
    models = tiny.get(builtin.family, [encoder if builtin.trainer else trained_model])[: len(builtin.models)]
    options = {"url": endpoint.url} if builtin.is_endpoint else {"cot_tokens": 4} if builtin.options else {}
    spec = pin_builtin(name, models, options | ({"four_bit": False} if "four_bit" in builtin.options else {}))
    settings = {
        key: QUICK[key]
        for key in QUICK.keys() & builtin.settings.keys()
        if (name, key) != ("stylometric-xgboost", "rate")
    }
    trained = direct.train(spec, public, tmp_path, **settings) if spec.trains else None
    return builtin, lambda precision="fp32": direct.build(spec, tmp_path, trained, precision)


@pytest.mark.parametrize("member", BUILTINS, indirect=True)
def test_any_text_gets_a_finite_score_of_its_own(member, public):
    builtin, detector = member[0], member[1]()
    texts = ODD + public.dev.texts[:4]
    scores = np.array(detector(texts))
    assert np.isfinite(scores).all()
    assert detector([]) == []
    if getattr(detector, "scale", "probability") == "probability":
        assert 0 <= scores.min() <= scores.max() <= 1
    for row in (0, 2, -1):
        assert detector([texts[row]]) == pytest.approx([scores[row]], abs=1e-3)
    if builtin.family in LEARNERS and builtin.trainer:
        assert roc_auc_score(public.train.labels, detector(public.train.texts)) > 0.55
    if builtin.explanation in ("gradients", "shap", "weights"):
        for text, score in zip(texts[::4], scores[::4], strict=True):
            base, parts = detector.explain(text)
            allowed = 0.03 * abs(score - base) + 0.01 if builtin.explanation == "gradients" else 1e-4
            assert base + sum(part[2] for part in parts) == pytest.approx(score, abs=allowed)


@pytest.mark.parametrize("member", ON_TORCH, indirect=True)
def test_it_trains_scores_and_explains_on_a_gpu(gpu, member, public):
    builtin, build = member
    texts, exact, fastest = [*ODD[:3], *public.dev.texts[:6]], build(), build("fastest")
    assert exact.on_gpu and fastest.on_gpu and gpu.operations
    scores = np.array(exact(texts))
    assert np.median(np.abs(fastest(texts) - scores)) <= 0.1 * scores.std() + 0.01
    if builtin.explanation in ("gradients", "surprise"):
        assert exact.explain(texts[-1]).parts
