"""Names that tell entries apart, and the sentence that says who leads."""

from django.core.files.uploadedfile import SimpleUploadedFile

from evaluator.metrics.names import METRICS
from leaderboard.accounts.models import User
from leaderboard.results import ranking
from leaderboard.results.conclusions import board_conclusion, paired_conclusion
from leaderboard.results.naming import Identity, distinct_names, names_of
from leaderboard.submissions.models import Run
from tests.support import cheats
from tests.support.code import NOISE

AUROC = METRICS[0]


def test_no_typed_name_passes_for_one_that_was_told_apart():
    names = distinct_names([Identity(1, "A", "ann", 1), Identity(2, "A", "bo", 1), Identity(3, "A (ann)", "bo", 1)])
    assert names == {1: "A (ann) (entry 1)", 2: "A (bo)", 3: "A (ann) (entry 3)"}


def test_a_conclusion_tells_namesakes_apart_by_owner_and_version(
    client, submit_code, worker, release, starter, tmp_path
):
    honest = cheats.write_table(tmp_path / "honest.zip", starter, known={}).read_bytes()

    def submit_honest():
        upload = SimpleUploadedFile("honest.zip", honest)
        client.post("/submit/code/", {"upload": upload, "entry": cheats.ENTRY, "name": "Same"})
        return Run.objects.latest("pk")

    first, second = submit_honest(), submit_code(f"def score(texts): return {NOISE}", name="Same")
    client.force_login(User.objects.create(username="rival"))
    rival = submit_honest()
    worker.drain()
    assert names_of([first, second]) == {first.pk: "Same (version 1)", second.pk: "Same (version 2)"}
    entries = ranking.board(release)
    value = f"{entries[0].metrics['auroc']['value']:.4f}"
    expected = f"Same (rival) leads on AUROC ({value}), clearly ahead of Same (submitter)."
    assert board_conclusion(entries, AUROC) == paired_conclusion(names_of([second, rival]), AUROC) == expected
    expected = (
        f"Same (submitter, version 1) and Same (rival) tie for the lead on AUROC ({value}), "
        "clearly ahead of Same (submitter, version 2)."
    )
    assert board_conclusion(ranking.board(release, every_version=True), AUROC) == expected
    assert paired_conclusion(names_of([first, second, rival]), AUROC) == expected
    unsure = [entry._replace(rank_range=[1, 2]) for entry in entries]
    assert board_conclusion(unsure, AUROC).endswith("but these texts cannot tell it apart from Same (submitter).")
