import numpy as np
import pytest
import torch
import transformers

from detectors.likelihood import Perplexity
from tests.support.models import MAX_TOKENS, save_model


@pytest.fixture(scope="module")
def detector(tmp_path_factory, examples):
    folder = save_model(tmp_path_factory.mktemp("lm"), examples[0], "gpt2", transformers.AutoModelForCausalLM)
    return Perplexity(str(folder))


def token_losses(detector, ids):
    with torch.inference_mode():
        logits = detector.model(torch.tensor([ids])).logits[0, :-1]
    return torch.nn.functional.cross_entropy(logits, torch.tensor(ids[1:]), reduction="none").tolist()


def test_short_texts_get_the_mean_token_loss(detector, examples):
    texts = [" ".join(text.split()[: 4 + index]) for index, text in enumerate(examples[0][:20])]
    expected = [np.mean(token_losses(detector, detector.tokenizer(text).input_ids)) for text in texts]
    assert detector(texts) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("length", [MAX_TOKENS, MAX_TOKENS + 1, 2 * MAX_TOKENS, 2 * MAX_TOKENS + 7])
def test_a_long_text_has_each_token_scored_once(detector, examples, length):
    ids = [i for i in detector.tokenizer(" ".join(examples[0][:9])).input_ids if i > 3][:length]
    losses, stride = {}, MAX_TOKENS // 2
    for start in range(0, length - 1, stride):
        for position, loss in enumerate(token_losses(detector, ids[start : start + MAX_TOKENS]), start + 1):
            losses.setdefault(position, loss)
    text = " ".join(detector.tokenizer.convert_ids_to_tokens(ids))
    assert detector([text]) == pytest.approx([np.mean(list(losses.values()))], abs=1e-4)


def test_texts_of_under_two_tokens_get_finite_scores(detector):
    assert np.isfinite(detector(["", "the", "🙂"])).all()
