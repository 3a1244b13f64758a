"""A frozen board's final table, and the provenance of each entry. Neither tells more than its public pages do."""

import json
from pathlib import Path

from evaluator.errors import InputError
from evaluator.hub.repos import Repo
from evaluator.records import Json
from leaderboard.releases.audits import audit_of
from leaderboard.releases.models import Release
from leaderboard.results.roster import Entry
from leaderboard.submissions.models import Run
from leaderboard.web import exports
from leaderboard.web.selection import Selection, select_on

TABLE, PROVENANCE = "results.csv", "provenance.json"


def require_frozen(release: Release) -> None:
    if not release.retired_at:
        raise InputError(f"The board of {release} is not frozen yet. It is once the release has finished or retired.")


def final_table(release: Release) -> str:
    """Return the ranked entries as CSV: the board's columns, and then the metric that orders it on each suite."""
    selection = _overall(release)
    by_suite = selection.suite_figures(selection.entries)
    cells = exports.rows_of(selection)
    rows: list[exports.Row] = []
    for entry in selection.entries:
        row = cells[entry.id]
        suites = {f"{suite}/{selection.by.key}": exports.figure(each) for suite, each in by_suite[entry.id].items()}
        rows.append({"entry": entry.id, **row, "run_by_us": "no" if entry.kind == "predictions" else "yes", **suites})
    return exports.FORMATS["csv"].write(exports.table_of(selection)._replace(rows=rows))


def provenance(release: Release) -> str:
    """Return JSON that says what the release was, and what each entry was and how it was scored."""
    selection = _overall(release)
    entries = [*selection.entries, *selection.unranked]
    runs = release.runs.listed().select_related("submission").defer("log", "staff_log").in_bulk()
    record = {
        "release": {
            "name": release.name,
            "title": release.title,
            "files": release.manifest.files,
            "opens_at": release.opens_at,
            "closes_at": release.closes_at,
            "frozen_at": release.retired_at,
            "handed_out_at": release.handed_out_at,
            "blind": release.is_blind,
            "rules": release.rules,
            "audit": audit_of(release)._asdict(),
        },
        "entries": [_row_facts(entry) | _run_facts(runs.get(entry.id)) for entry in entries],
    }
    return json.dumps(record, indent=1, default=lambda time: time.isoformat(timespec="seconds")) + "\n"


def _overall(release: Release) -> Selection:
    require_frozen(release)
    return select_on(release, {})


def _row_facts(entry: Entry) -> Json:
    return {
        "entry": entry.id,
        "rank": entry.rank,
        "name": entry.name,
        "owner": entry.owner,
        "team": entry.team,
        "kind": entry.kind,
        "run_by_us": entry.kind != "predictions",
        "attempts": entry.attempts,
        "owner_attempts": entry.owner_attempts,
        "refusals": entry.refusals,
        "flag": entry.flag,
        "removed": entry.removed,
    }


def _run_facts(run: Run | None) -> Json:
    """Describe a listed run. One that has been withdrawn or hidden has no page, and so gives nothing here."""
    if run is None:
        return {}
    submission, spec = run.submission, run.submission.spec
    upload = {"name": Path(str(submission.upload.name)).name, "sha256": submission.upload_sha256}
    return {
        "description": submission.description,
        "submitted_at": run.created_at,
        "scored_at": run.finished_at,
        "builtin": spec.builtin or None,
        "entry_point": spec.entry or None,
        "repositories": [f"{repo.id}@{repo.commit}" for repo in (spec.repo, *spec.models) if isinstance(repo, Repo)],
        "upload": upload if submission.upload_sha256 else None,
        "licence": submission.licence,
        "trained_on": submission.trained_on,
        "not_trained_on": submission.not_trained_on,
        "training_data": submission.training_data,
        "scale": run.score_scale.scale,
        "higher_is_machine": run.score_scale.higher_is_machine,
        "integrity": {test: outcome.passed for test, outcome in run.integrity.by_test().items()},
        "overruled_because": run.overruled_because,
        "provenance": run.provenance.to_json(),
    }
