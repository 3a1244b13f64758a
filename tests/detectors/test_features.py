import math
import sys

import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from benchmarks.plain_stylometry import PlainStylometric
from detectors.features import names
from detectors.features.classical import Classical
from detectors.features.estimators import ESTIMATORS
from detectors.features.fitting import fit
from detectors.features.stylometric import Stylometric, lexical_features
from tests.support import needs

SETTINGS = {
    "lr": {"iterations": 1000, "c": 1.0, "balanced": False},
    "svm": {"c": 1.0},
    "rf": {"trees": 20, "depth": 6, "leaf": 1, "balanced": False},
    "xgboost": {"trees": 20, "depth": 4, "learning_rate": 0.3, "subsample": 0.8},
}


def features(text):
    return dict(zip(names.CLASSICAL, Classical()([text])[0], strict=True))


def test_the_sets_have_their_papers_sizes():
    assert (len(set(names.CLASSICAL)), len(set(names.STYLOMETRIC))) == (22, 56)


def test_classical_features_of_a_text_worked_out_on_paper():
    found = features("a b a b c a. However, it isn't! Maybe a")
    assert found == pytest.approx(
        {
            **{"word_count": 11, "char_count": 39, "sentence_count": 3, "avg_word_len": 29 / 11},
            **{"avg_sentence_len": 11 / 3, "type_token_ratio": 8 / 11, "hapax_ratio": 6 / 11},
            **{"comma_density": 1 / 11, "period_density": 1 / 11, "question_mark_ratio": 0, "exclamation_ratio": 1 / 3},
            **{"bigram_repetition": 1 / 10, "trigram_repetition": 0, "sentence_len_entropy": math.log(3)},
            "word_entropy": -sum(n / 11 * math.log(n / 11) for n in (3, 2, 1, 1, 1, 1, 1, 1)),
            **{"sentence_len_variance": np.var([6, 3, 2]), "sentence_len_std": np.std([6, 3, 2]), "burstiness": 4.5},
            **{"hedging_density": 1 / 11, "certainty_density": 0, "connector_density": 1 / 11},
            "contraction_ratio": 1 / 11,
        }
    )


def test_word_lists_match_whole_words():
    assert features("A mighty whenever, O'Reilly")["hedging_density"] == 0
    assert features("A mighty whenever, O'malley")["contraction_ratio"] == 0
    assert lexical_features("We denote that. First, note that it is.")["stock_phrase_density"] == 1


@given(st.text(max_size=200))
def test_classical_features_are_always_finite(text):
    assert np.isfinite(Classical()([text])).all()


def test_batched_stylometric_features_equal_those_of_one_text_at_a_time(language_models, examples):
    needs.module("en_core_web_sm")
    models, texts = [str(language_models[1])], [" ".join(text.split()[:40]) for text in examples[0][:12]]
    plain = PlainStylometric(models)
    np.testing.assert_allclose(Stylometric(models, "fp32")(texts), [plain.features(t) for t in texts], 1e-2, 1e-6)


@pytest.fixture(scope="module")
def table():
    rows = np.random.default_rng(0).normal(size=(300, 6)).round(1)  # rounded, so that rows fall on thresholds
    return rows, (rows[:, 0] * rows[:, 1] + rows[:, 2] > 0).astype(int)


def fitted(name, rows, labels):
    arrays = {key: np.array(value) for key, value in fit(name, rows, labels, 1, **SETTINGS[name]).items()}
    return ESTIMATORS[name](arrays), (rows - arrays["centre"]) / arrays["spread"]


@pytest.mark.parametrize("name", SETTINGS)
def test_the_stored_arrays_score_as_the_library_does(name, table):
    (estimator, rows), labels = fitted(name, *table), table[1]
    if name == "svm":  # up to Platt's scaling
        assert np.corrcoef(estimator(rows), SVC().fit(rows, labels).decision_function(rows))[0, 1] > 0.999999
        return
    if name == "xgboost":
        settings = {"max_depth": 4, "eta": 0.3, "subsample": 0.8, "colsample_bytree": 0.8, "seed": 1, "base_score": 0.5}
        booster = xgboost.train(
            settings | {"objective": "binary:logistic"}, matrix := xgboost.DMatrix(rows, labels), 20
        )
        expected = booster.predict(matrix, output_margin=True)
        assert estimator.shap(rows[0])[1] == pytest.approx(
            booster.predict(matrix, pred_contribs=True)[0, :-1], abs=1e-4
        )
    elif name == "rf":
        expected = RandomForestClassifier(20, max_depth=6, random_state=1).fit(rows, labels).predict_proba(rows)[:, 1]
    else:
        expected = LogisticRegression().fit(rows, labels).decision_function(rows)
    assert estimator(rows) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("column", "value"), [("left", 0), ("right", 10**6), ("feature", 99), ("sizes", 1)])
def test_damaged_trees_are_refused(table, column, value):
    arrays = fitted("rf", *table)[0].arrays
    arrays[column][0] = value
    with pytest.raises(ValueError, match="damaged"):
        ESTIMATORS["rf"](arrays)


def test_xgboost_is_never_imported_beside_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    rows = np.random.default_rng(0).normal(size=(40, 3))
    arrays = fit("xgboost", rows, rows[:, 0] > 0, 0, trees=3, depth=2, learning_rate=0.3, subsample=1)
    assert len(arrays["sizes"]) == 3
