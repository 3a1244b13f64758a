import json

import numpy as np
import pytest
import torch
import transformers

from benchmarks.plain import Plain
from detectors.builtin import LIKELIHOOD_PASSES
from detectors.likelihood import ensemble, tokens
from detectors.likelihood.detector import Likelihood
from detectors.likelihood.methods import METHODS, ensemble_signals, needs_of
from detectors.protocol import UnfitModelError
from evaluator.packages.builtins import pin_builtin
from tests.support.models import MAX_TOKENS, save_model, tokenizer_for


@pytest.fixture(scope="module")
def texts(examples):
    return [" ".join(text.split()[: 4 + index]) for index, text in enumerate(examples[0][:30])]


@pytest.mark.parametrize("method", [name for name in METHODS if name != "ensemble"])
def test_each_method_agrees_with_its_plain_formula(method, language_models, texts):
    models = list(map(str, language_models[: 2 if method.startswith(("contrast", "bino", "fast")) else 1]))
    plain = Plain(models)
    assert Likelihood(models, [method])(texts) == pytest.approx([plain.likelihood(method, t) for t in texts], abs=2e-4)


def test_a_model_that_rescales_its_logits_is_read_through_its_own_head(tmp_path, examples, texts):
    folder = str(save_model(tmp_path, examples[0], "granite", transformers.AutoModelForCausalLM, logits_scaling=8.0))
    plain = Plain([folder])
    expected = [plain.likelihood("perplexity", text) for text in texts]
    assert Likelihood([folder], ["perplexity"])(texts) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("length", [MAX_TOKENS, MAX_TOKENS + 1, 2 * MAX_TOKENS, 2 * MAX_TOKENS + 7])
def test_a_long_text_has_each_token_scored_once(language_models, examples, length):
    plain = Plain([folder := str(language_models[0])])
    ids = [i for i in plain.tokenizer(" ".join(examples[0][:9])).input_ids if i > 3][:length]
    losses = {}
    for start in range(0, length - 1, MAX_TOKENS // 2):
        window = torch.tensor(ids[start : start + MAX_TOKENS])
        logits = plain.models[0](window[None]).logits[0, :-1]
        for position, loss in enumerate(torch.nn.functional.cross_entropy(logits, window[1:], reduction="none"), start):
            losses.setdefault(position, loss.item())
    text = " ".join(plain.tokenizer.convert_ids_to_tokens(ids))
    assert Likelihood([folder], ["perplexity"])([text]) == pytest.approx([np.mean(list(losses.values()))], abs=1e-4)


def test_logits_exist_for_a_few_tokens_at_a_time(language_models, examples):
    detector, sizes = Likelihood([str(language_models[0])], ["fast-detectgpt"]), []
    logits = detector.backbone.heads[0]
    detector.backbone.heads[0] = lambda states: sizes.append(len(states)) or logits(states)
    detector(examples[0][:40])
    assert sum(sizes) > 1000
    assert max(sizes) <= tokens.LOGIT_CHUNK["cpu"]
    assert detector.truncated > 0


def test_sixteen_bits_stay_close_although_the_logits_are_far_from_zero(language_models, texts, tmp_path):
    model = transformers.AutoModelForCausalLM.from_pretrained(language_models[1])
    model.lm_head.weight.data += 30 * torch.randn(model.config.hidden_size)
    model.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(language_models[1]).save_pretrained(tmp_path)
    exact, reduced = (Likelihood([str(tmp_path)], ["perplexity"], precision)(texts) for precision in ("fp32", "bf16"))
    assert reduced == pytest.approx(exact, abs=0.03)


def test_models_with_different_vocabularies_are_refused(language_models, tmp_path):
    save_model(tmp_path, ["other words"], "gpt2", transformers.AutoModelForCausalLM)
    tokenizer_for(["other words"], special=False).save_pretrained(tmp_path)
    with pytest.raises(UnfitModelError, match="different vocabularies"):
        Likelihood([str(language_models[0]), str(tmp_path)], ["binoculars"])


def test_each_token_but_the_first_gets_its_surprise(language_models):
    detector, text = Likelihood([str(language_models[0])], ["perplexity"]), "the people of the nation"
    parts = detector.explain(text).parts
    assert [text[start:end] for start, end, *_ in parts] == text.split()[1:]
    assert np.mean([surprise for *_, surprise in parts]) == pytest.approx(detector([text])[0])


@pytest.mark.parametrize("names", LIKELIHOOD_PASSES)
def test_one_pass_gives_each_of_its_detectors_its_own_scores(names, language_models, examples, texts):
    models = list(map(str, language_models))[: 1 if "perplexity" in names else 2]
    texts = [*texts[:5], "", " ".join(examples[0][:9])]
    features = Likelihood(models, [names[0]]).extract(texts)
    for name in names:
        detector = Likelihood(models, [name])
        assert detector.score_features(*features) == pytest.approx(Likelihood(models, [name])(texts), abs=1e-5)
        assert detector.truncated == (name != "perplexity")


def test_every_method_is_in_one_pass():
    assert sorted(name for names in LIKELIHOOD_PASSES for name in names) == sorted(METHODS)


def test_the_ensemble_is_its_shipped_regression_over_signals_that_match_their_plain_formulas(language_models, texts):
    models = list(map(str, language_models))
    plain, detector, fit = Plain(models), Likelihood(models, ["ensemble"]), json.loads(ensemble.FILE.read_text())
    statistics = detector.backbone.read(texts, needs_of(["ensemble"]), past_end=True)
    for text, read, score in zip(texts, statistics, detector(texts), strict=True):
        signals, count = ensemble_signals(read, text), len(read["likelihood"]) - 1
        assert list(signals) == list(fit["terms"])
        assert [signals[name] for name in ("binoculars", "likelihood", "log_rank", "contrast")] == pytest.approx(
            [
                sign * plain.likelihood(name, text)
                for name, sign in {"binoculars": 1, "perplexity": -1, "log-rank": -1, "contrast": 1}.items()
            ],
            abs=2e-4,
        )
        assert signals["curvature"] * count**0.5 == pytest.approx(plain.likelihood("fast-detectgpt", text), abs=2e-4)
        terms = [
            term["weight"] * min(4, max(-4, (signals[name] - term["mean"]) / term["deviation"]))
            for name, term in fit["terms"].items()
        ]
        assert score == pytest.approx(fit["intercept"] + sum(terms))


def test_the_ensemble_claims_a_probability_only_with_the_models_that_it_was_fitted_on(language_models):
    assert (pin_builtin("ensemble").scale, METHODS["ensemble"].scale) == (None, "logit")
    assert pin_builtin("ensemble", language_models).scale == "raw"
