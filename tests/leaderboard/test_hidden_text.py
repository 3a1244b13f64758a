"""What a submitter can learn of hidden text, through a real worker and the real pages."""

import html
import os
import zlib

import pytest
from django.conf import settings
from sklearn.metrics import roc_auc_score

from evaluator.errors import Reason
from leaderboard.home import home
from leaderboard.jobs.models import Stage
from leaderboard.releases import files
from leaderboard.results.recording import scores_of, texts_of
from leaderboard.submissions.models import State
from tests.support.code import NOISE

TURNCOAT = """
import os, sys, zlib
PUBLIC = {public!r}

def score(texts):
    for text in texts:
        if zlib.crc32(text.encode()) not in PUBLIC:
            {leak}
    print("checked")
    return {noise}
"""


def everything_the_submitter_sees(client, run):
    paths = ["/", "/submissions/", f"/submissions/{run.submission_id}/", f"/entries/{run.pk}/", "/api/v1/leaderboard"]
    return html.unescape("".join(client.get(path).text for path in [*paths, f"/releases/{run.release.name}/"]))


@pytest.mark.parametrize(
    ("leak", "reason"),
    [
        ("print(text); print(text, file=sys.stderr)", None),
        ("raise ValueError(text)", Reason.RAISED),
        ("raise type(text, (Exception,), {})()", Reason.RAISED),
        ("sys.exit(text)", Reason.RAISED),
        ("print(text); os._exit(ord(text[0]))", Reason.CRASHED),
        ("print(text); return [text] * len(texts)", Reason.NOT_NUMBERS),
        ("return [float('nan')] * len(texts)", Reason.NOT_FINITE),
        ("print(text); return [0.5] * len(text)", Reason.WRONG_COUNT),
    ],
)
def test_no_hidden_text_comes_back(submit_code, worker, client, starter, leak, reason):
    public = {zlib.crc32(text.encode()) for text in starter.split("dev").texts}
    run = submit_code(TURNCOAT.format(public=public, leak=leak, noise=NOISE))
    worker.drain()
    run.refresh_from_db()
    seen, openings = (
        everything_the_submitter_sees(client, run),
        [text[:30] for text in starter.split("test", "reserve").texts],
    )
    assert (run.state, run.failure, run.detail) == (State.FAILED if reason else State.RANKED, reason, "")
    assert "checked" in seen
    assert any(opening in run.staff_log for opening in openings)
    assert not any(opening in seen for opening in openings)


def test_a_workers_detector_finds_no_release_database_secret_or_other_upload(submit_code, worker, release, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "canary")
    other = submit_code(f"def score(texts): return {NOISE}")
    (database := home("database") / "detectboard.sqlite3").touch()
    stored = settings.MEDIA_ROOT / "releases" / release.digest / "hidden.parquet"
    paths = [stored, files.fetch(release).folder / "hidden.parquet", database, settings.HOME / "secrets/secret_key"]
    paths = [*map(str, paths), other.submission.upload.path]
    run = submit_code(
        f"import os\nprint([os.path.exists(path) for path in {paths!r}], dict(os.environ))\n"
        f"def score(texts): return {NOISE}"
    )
    worker.drain()
    run.refresh_from_db()
    assert all(map(os.path.exists, paths))
    assert run.log.startswith(str([False] * 5))
    assert "canary" not in run.log
    assert "DETECTBOARD" not in run.log


def test_the_order_of_hidden_texts_says_nothing_of_their_labels(submit_code, worker, starter):
    run = submit_code("def score(texts): return [i / 64 for i in range(len(texts))]")
    worker.drain()
    label_of = dict(zip((split := starter.split("test", "reserve")).texts, split.labels, strict=True))
    labels = [label_of[text] for text in texts_of(run, Stage.SHARD)]
    assert roc_auc_score(labels, scores_of(run, Stage.SHARD)) == pytest.approx(0.5, abs=0.13)
