"""What a worker does for each step of a private test.

Nothing that a reader or a detector prints, and no exception's message, is kept or logged, since it may quote a text.
"""

import json
import os
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from evaluator.errors import InputError
from evaluator.local.upload_records import PREVIEW, READ, REQUEST, Preview, ReadRequest
from evaluator.sandbox import devices
from evaluator.sandbox.process import kill_group
from evaluator.scoring.explaining import explain
from evaluator.scoring.scorer import Scorer, shuffled
from leaderboard.private_tests import offer, records
from leaderboard.private_tests.models import Kind, Step
from leaderboard.private_tests.records import Plan
from leaderboard.processes import start
from leaderboard.queue.leases import Lease, wait_for_database
from leaderboard.queue.scorers import Scorers
from leaderboard.submissions.models import Run
from leaderboard.workflows.private_tests import reporting, requests
from leaderboard.workflows.runs.stages import fetch_spec

READ_SECONDS = 180
# Evidence is found for a text's opening, since its cost grows quickly with length.
MAX_EXPLAINED_CHARACTERS = 6000


class RefusedError(Exception):
    """A step cannot be done, for a reason that quotes nothing of the upload."""


class StepLease(Lease[Step]):
    """A detector's answers gather in `work.finished_calls`, so that interrupted scoring goes on where it was."""

    def __init__(self, work: Step) -> None:
        super().__init__(work)
        self._calls_at_start = len(work.finished_calls)

    @property
    def subject(self) -> object:
        """A turn is a user's, for all their tests. Reading an upload is brief, and starts none."""
        return self.work if self.work.kind == Kind.READ else self.work.test.owner

    @property
    def may_be_interrupted(self) -> bool:
        return len(self.work.finished_calls) > self._calls_at_start or super().may_be_interrupted

    def give_back(self, **kept: Any) -> None:
        super().give_back(finished_calls=self.work.finished_calls, **kept)

    def finish(self, **fields: Any) -> None:
        wait_for_database()
        super().finish(finished_calls={}, **fields)


class Steps:
    """Does one step in the empty folder `scratch`, and finishes its lease."""

    def __init__(self, lease: StepLease, scratch: Path, scorers: Scorers, watch: Callable[[], None]) -> None:
        self.lease, self.step, self.test = lease, lease.work, lease.work.test
        self.scratch, self.scorers, self.watch = scratch, scorers, watch

    def do(self) -> None:
        methods = {
            Kind.READ: self._read,
            Kind.SCORE: self._score,
            Kind.REPORT: self._report,
            Kind.EXPLAIN: self._explain,
        }
        methods[Kind(self.step.kind)]()

    def _read(self) -> None:
        """Parse the upload in a process of its own, store what it found, and start the test if it is to."""
        folder = self.test.folder
        plan = folder.record(records.PLAN, Plan)
        with folder.open(records.UPLOAD) as bundle, zipfile.ZipFile(bundle) as archive:
            archive.extractall(self.scratch)
        request = ReadRequest(
            options=plan.data, max_texts=settings.MAX_TEST_TEXTS, may_guess=plan.may_guess, has_form=plan.has_form
        )
        (self.scratch / REQUEST).write_text(request.model_dump_json())
        self._run_reader()
        self.lease.report(share_done=1)  # a stale attempt must not replace what a later one read
        for path in (self.scratch / READ).iterdir():
            with path.open("rb") as file:
                folder.write(path.name, file)
        preview = folder.record(PREVIEW, Preview)
        with transaction.atomic():
            self.lease.finish()
            if plan.starts and not preview.problem:
                try:
                    requests.start(self.test, plan, preview)
                except InputError as error:
                    folder.write(PREVIEW, preview.replace(problem=str(error)).model_dump_json())

    def _run_reader(self) -> None:
        """Run the reader with none of this worker's secrets, and with its temporary files in the scratch folder."""
        kept = {name: os.environ[name] for name in ("PYTHONPATH", "LD_LIBRARY_PATH") if name in os.environ}
        environment = kept | {"TMPDIR": str(self.scratch), "LANG": "C.UTF-8", "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-m", "evaluator.local.survey"]
        deadline = time.monotonic() + READ_SECONDS
        with Path(os.devnull).open("w") as nowhere:
            process = start(command, nowhere, cwd=self.scratch, env=environment)
        try:
            while time.monotonic() < deadline:
                try:
                    process.wait(0.5)
                    break
                except subprocess.TimeoutExpired:
                    self.watch()
        finally:
            kill_group(process)
        if process.returncode:
            raise RefusedError(
                f"The upload could not be read within the limits of 2 GB of memory and {READ_SECONDS} s."
            )

    def _score(self) -> None:
        run, texts = self._run(), self.test.folder.texts(self.test.texts)
        distinct = shuffled(texts)
        with self._scorer(run) as scorer:
            scorer.finished_calls = self.step.finished_calls
            if run.hardware == devices.hardware_class():  # 16 bits were proved harmless on this hardware only
                scorer.load(run.checked.precision)
            else:
                scorer.load_widest()
            scorer.score_scale = run.score_scale
            values = scorer.score(distinct, lambda share: self.lease.note(share_done=share)).values
        score_of = dict(zip(distinct, values.tolist(), strict=True))
        scored = records.EntryScores(
            scores=[score_of[text] for text in texts],
            score_scale=replace(run.score_scale, calibration=None),
            languages=run.languages,
            board_threshold=run.findings.threshold if run.findings else None,
        )
        self.test.folder.write(records.scores_name(self.step.pk), scored.model_dump_json())
        self.lease.finish()

    def _report(self) -> None:
        try:
            reporting.write_result(self.test)
        except InputError as error:  # those that could quote the upload were raised before it started
            raise RefusedError(str(error)) from None
        self.lease.finish()

    def _explain(self) -> None:
        assert self.step.row is not None
        run, text = self._run(), self.test.folder.text(self.step.row)
        with self._scorer(run) as scorer:
            scorer.load_widest()
            scorer.score_scale = run.score_scale
            explanation = explain(scorer, text[:MAX_EXPLAINED_CHARACTERS])
        self.test.folder.write(records.evidence_name(self.step.pk), json.dumps(explanation.to_json()))
        self.lease.finish()

    def _run(self) -> Run:
        """Return the step's run, unless its owner has since taken it off the board or withdrawn their consent."""
        if not (run := offer.runnable().filter(pk=self.step.run_id or 0).select_related("submission").first()):
            raise RefusedError("It is no longer offered for private tests.")
        return run

    @contextmanager
    def _scorer(self, run: Run) -> Iterator[Scorer]:
        """Start a process for the run's detector, which serves this step alone."""
        spec = fetch_spec(run, self.scratch)
        with self.scorers.start(spec, self.scratch, run.checked.wheels, self.watch) as scorer:
            scorer.fits_in_fp32 &= run.provenance.fits_in_fp32
            yield scorer
