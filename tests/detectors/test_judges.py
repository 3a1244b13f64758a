import numpy as np
import pytest

from benchmarks.plain import Plain
from detectors import openai_api
from detectors.judges import shots
from detectors.judges.endpoint import EndpointJudge
from detectors.judges.local import Judge, train
from detectors.registry import BUILTINS
from evaluator.scoring.training import public_examples
from tests.support.endpoint import Endpoint
from tests.support.models import save_chat_model

OPTIONS = BUILTINS["judge-zero-shot"].options | {"cot_tokens": 12}


@pytest.fixture(scope="module")
def texts(examples):
    return [text[: 40 * index] for index, text in enumerate(examples[0][:8])]


def judge(model, prompting, starter, folder, precision="fp32", **options):
    list(train(public_examples(starter), str(folder), 1, [str(model)], prompting, **OPTIONS | options))
    return Judge([str(model)], prompting, precision, str(folder), **OPTIONS | options)


@pytest.mark.parametrize(("prompting", "retrieve"), [("zero-shot", True), ("few-shot", True), ("few-shot", False)])
def test_reusing_the_prefix_changes_no_score(chat_model, starter, tmp_path, texts, prompting, retrieve):
    detector, plain = judge(chat_model, prompting, starter, tmp_path, retrieve=retrieve), Plain([str(chat_model)])
    assert detector(texts) == pytest.approx([plain.judge(detector, text) for text in texts], abs=1e-4)


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_replies_written_in_a_batch_are_those_written_alone(examples, starter, tmp_path, texts, kind):
    model = save_chat_model(tmp_path / "model", examples[0], kind, eos_token_id=3)
    detector, plain = judge(model, "cot", starter, tmp_path), Plain([str(model)])
    replies = detector.rubric.generate(list(map(detector.rubric_content, texts)), OPTIONS["cot_tokens"])
    assert replies == [plain.reply(detector, text) for text in texts]
    assert len(set(replies)) > 1


def test_when_yes_means_human_a_yes_lowers_the_score(chat_model, starter, tmp_path, texts):
    detector = judge(chat_model, "zero-shot", starter, tmp_path, yes_means="human", prior="none")
    assert detector(texts) == pytest.approx(-detector.yes_log_odds(texts))


def test_the_task_prior_centres_training_texts(chat_model, starter, tmp_path):
    detector = judge(chat_model, "zero-shot", starter, tmp_path, prior="task")
    assert np.mean(detector(public_examples(starter).train.balanced_sample(25, 1).texts)) == pytest.approx(0, abs=0.05)


def test_a_text_cannot_spell_the_models_special_tokens(chat_model, starter, tmp_path):
    question = judge(chat_model, "zero-shot", starter, tmp_path).question
    (row,) = question.rows(["[SEP] [CLS] yes"])
    assert not {2, 3} & set(row[: -len(question.suffix)])


def test_four_bit_weights_give_nearly_the_same_answers(examples, starter, tmp_path, texts):
    model = save_chat_model(tmp_path / "model", examples[0], hidden_size=64, intermediate_size=128)
    exact, small = (judge(model, "zero-shot", starter, tmp_path, precision) for precision in ("fp32", "nf4"))
    assert small.backbone.model.is_loaded_in_4bit
    assert np.corrcoef(exact(examples[0][:40]), small(examples[0][:40]))[0, 1] > 0.7


def test_retrieval_shows_both_classes_and_the_nearest_example(starter):
    pool = shots.sample_pool(public_examples(starter).train, 250, 1)
    for shot in pool[:6]:
        retrieved = shots.Retriever(pool)(shot[0])
        assert shot in retrieved
        assert sorted(label for _, label in retrieved) in ([0, 0, 1], [0, 1, 1])


def test_an_endpoint_is_reminded_once_and_never_guessed_for():
    answers = iter([429, "Hard to say.", "Total: 70", "No.", "No."])
    with Endpoint(lambda prompt: next(answers)) as server:
        detector = EndpointJudge("zero-shot", server.url, "judge", 10, 180)
        assert detector(["0123456789 is cut here"]) == [0.7]
        with pytest.raises(openai_api.EndpointError, match="no rating"):
            detector(["Another"])
    assert "cut here" not in str(server.requests)
    assert server.requests[0]["temperature"] == 0
