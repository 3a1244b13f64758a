"""Every address of the site."""

from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import include, path

from leaderboard.accounts.rates import too_many_requests
from leaderboard.api.v1 import api
from leaderboard.web.views import (
    accounts,
    board,
    closed,
    compare,
    editing,
    entry,
    handouts,
    operations,
    private_tests,
    releases,
    studies,
    submissions,
    trials,
)
from leaderboard.workflows.managing import ACTIONS

admin.site.site_header = admin.site.site_title = "Detectboard admin"
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]  # one rate-limited sign-in

handler429 = too_many_requests
urlpatterns = [
    path("", board.board, name="board"),
    path("entries/<int:pk>/", entry.entry, name="entry"),
    path("entries/<int:pk>/badge.svg", entry.badge, name="badge"),
    path("entries/<int:pk>/moderate/", entry.moderate, name="moderate"),
    path("compare/", compare.compare, name="compare"),
    path("try/", trials.try_text, name="try"),
    path("try/<uuid:pk>/", trials.result, name="trial"),
    path("try/delete/", trials.delete, name="try-delete"),
    path("tests/", private_tests.index, name="tests"),
    path("tests/<uuid:pk>/", private_tests.detail, name="test"),
    path("tests/<uuid:pk>/flagged/<int:detector>/", private_tests.flagged, name="test-flagged"),
    path("tests/<uuid:pk>/flagged/<int:detector>/<int:row>/", private_tests.text, name="test-text"),
    path("tests/<uuid:pk>/report.html", private_tests.download, {"name": "report.html"}, name="test-report"),
    path("tests/<uuid:pk>/scores.csv", private_tests.download, {"name": "scores.csv"}, name="test-scores"),
    path("tests/<uuid:pk>/delete/", private_tests.delete, name="test-delete"),
    path("submissions/<int:pk>/private-tests/", private_tests.consent, name="consent"),
    path("releases/", releases.index, name="releases"),
    path("releases/<str:name>/", releases.card, name="release"),
    path("releases/<str:name>/board/", board.board, name="release-board"),
    path("releases/<str:name>/closed/<int:pk>/", closed.closed_entry, name="closed-entry"),
    path("releases/<str:name>/generalisation/", studies.generalisation, name="generalisation"),
    path("releases/<str:name>/public.zip", releases.download, name="release-download"),
    path("releases/<str:name>/<str:split>.jsonl", handouts.download, name="handout"),
    path("submit/", submissions.submit, {"kind": "model"}, name="submit"),
    path("submit/code/", submissions.submit, {"kind": "code"}, name="submit-code"),
    path("submit/predictions/", submissions.submit, {"kind": "predictions"}, name="submit-predictions"),
    path("submit/training-data/", submissions.training_data, name="training-data"),
    path("submit/examples/<str:name>", submissions.example, name="example"),
    path("submissions/", submissions.index, name="submissions"),
    path("submissions/<int:pk>/", submissions.detail, name="submission"),
    *(path(f"submissions/<int:pk>/{action}/", submissions.act, {"action": action}, action) for action in ACTIONS),
    path("submissions/<int:pk>/edit/", editing.edit, name="edit-submission"),
    path("settings/", accounts.settings, name="settings"),
    path("settings/export/", accounts.export, name="export-account"),
    path("settings/delete/", accounts.delete, name="delete-account"),
    path("settings/tokens/<int:pk>/revoke/", accounts.revoke, name="revoke"),
    path("teams/join/<slug:invitation>/", accounts.join, name="join"),
    path("teams/<int:pk>/leave/<int:member>/", accounts.leave, name="leave"),
    path("healthz", operations.health),
    path("readyz", operations.readiness),
    path("metrics", operations.metrics),
    path("accounts/", include("allauth.urls")),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
]
