"""Submitting a file of scores for the texts that a shared task has handed out."""

from functools import partial
from pathlib import Path

from django import forms

from evaluator.data.predictions import MAX_BYTES_PER_TEXT, SUFFIXES
from evaluator.errors import InputError
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.spec import Spec
from evaluator.scoring.predictions import require_usable
from leaderboard.releases import handouts
from leaderboard.releases.models import Release
from leaderboard.submissions.models import Needs
from leaderboard.web.forms.submissions import SubmissionForm
from leaderboard.workflows.handing_out import check_takes_predictions


class PredictionsForm(SubmissionForm):
    """Submits a prediction file. It is checked here, so that a faulty one costs no quota."""

    upload = forms.FileField(
        label="Prediction file",
        max_length=150,
        help_text="An id and a score for each text: RAID's predictions.json, PAN's JSON Lines, or CSV.",
        widget=forms.FileInput({"accept": ",".join(SUFFIXES)}),
    )
    scale = forms.ChoiceField(
        label="Its scores are",
        required=False,
        choices=[("probability", "Probabilities"), ("logit", "Logits"), ("raw", "Raw numbers")],
    )
    direction = forms.ChoiceField(
        label="Machine text scores", required=False, choices=[("higher", "Higher"), ("lower", "Lower")]
    )
    # These are about running a detector, and a file is not run.
    allows_private_tests = forms.BooleanField(required=False, disabled=True, widget=forms.HiddenInput)
    needs = forms.ChoiceField(required=False, choices=Needs.choices, widget=forms.HiddenInput)
    field_order = ["upload", "scale", "direction"]

    def pin(self) -> Spec:
        release, upload = self.venue, self.cleaned_data["upload"]
        assert release is not None  # or the form has an error already
        check_takes_predictions(release)
        texts = sum(len(handouts.ids_of(release, split)) for split in ("test", "dev"))
        if upload.size > (limit := MAX_BYTES_PER_TEXT * texts):
            raise InputError(f"The file is larger than {limit / 1e6:g} MB. Send only ids and scores, not the texts.")
        return self.pin_upload(upload, limit, partial(self._pin, release))

    def _pin(self, release: Release, path: Path) -> Spec:
        declared = ScoreScale(self.cleaned_data["scale"] or "probability", self.cleaned_data["direction"] != "lower")
        require_usable(handouts.read_for(release, path), declared)
        return Spec("predictions", scale=declared.scale, higher_is_machine=declared.higher_is_machine)

    def refuse(self, error: Exception) -> None:
        self.add_error("upload", str(error))
