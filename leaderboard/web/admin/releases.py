"""The admin's pages of a release: its audit, its runs, its sample texts, and what can be done to it."""

from typing import Any, cast

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path

from evaluator.errors import InputError
from evaluator.metrics.names import METRICS
from leaderboard.accounts.models import User
from leaderboard.closed.exposure import exposures
from leaderboard.releases.cards import card_of, rules_of
from leaderboard.releases.models import Release
from leaderboard.releases.samples import sample_changes, sample_texts
from leaderboard.results.ranking import board, unranked
from leaderboard.submissions.models import WORKING, State
from leaderboard.web.admin import baselines, tasks
from leaderboard.web.admin.builds import filled_as_before
from leaderboard.web.admin.closed import closed_view
from leaderboard.web.admin.confirming import question_about
from leaderboard.web.admin.organising import OrganisingAdmin
from leaderboard.web.forms.releases import GrowForm
from leaderboard.workflows import publishing
from leaderboard.workflows.baselines import enter_first
from leaderboard.workflows.builds import request_build


class ReleaseAdmin(OrganisingAdmin):
    """Reviews, publishes and retires releases."""

    list_display = ["name", "title", "state", "audit_result", "hidden_texts", "published_at"]

    def audit_result(self, release: Release) -> str:
        return "fails" if release.audit.failures or release.crossings else "passes"

    def get_urls(self) -> list[URLPattern]:
        texts = self.admin_site.admin_view(self.texts_view)
        changes = self.admin_site.admin_view(self.changes_view)
        closed = self.admin_site.admin_view(closed_view)
        return [
            path("<int:pk>/closed/", closed, {"admin": self}, name="releases_release_closed"),
            path("<int:pk>/grow/", self.admin_site.admin_view(self.grow_view), name="releases_release_grow"),
            path("<int:pk>/cleaning/<str:source>/", changes, {"hidden": False}, name="releases_release_changes"),
            path(
                "<int:pk>/hidden-cleaning/<str:source>/",
                changes,
                {"hidden": True},
                name="releases_release_hidden_changes",
            ),
            path("<int:pk>/texts/<str:suite>/", texts, {"hidden": False}, name="releases_release_texts"),
            path("<int:pk>/hidden/<str:suite>/", texts, {"hidden": True}, name="releases_release_hidden"),
            *super().get_urls(),
        ]

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        """Show a release with its runs. On a POST, first do what the button pressed asks, once confirmed."""
        release = self.viewable(request, object_id)
        if request.method == "POST":
            if not request.user.has_perm("releases.change_release"):
                raise PermissionDenied
            action = request.POST.get("action", "")
            try:
                if "confirmed" not in request.POST and (question := question_about(action, release)):
                    asked = {"release": release, "action": action, "question": question}
                    return self.page(request, "admin/releases/confirm.html", question.title, **asked)
                message = _act(request, release)
            except InputError as error:
                messages.error(request, str(error))
            else:
                messages.success(request, message)
                self.log_change(request, release, message)
                still_exists = Release.objects.filter(pk=release.pk).exists()
                return redirect(request.path if still_exists else "admin:releases_release_changelist")
        pending = release.runs.exclude(state__in=[State.RANKED, State.HELD])
        pending = pending.select_related("submission__owner").defer("log", "staff_log")
        context = baselines.context_for(request, release) | {
            "release": release,
            "name_problem": publishing.name_problem(release),
            "card": card_of(release, for_staff=True),
            "exposures": exposures(release),
            "entries": board(release),
            "unranked": unranked(release),
            "metrics": METRICS,
            "pending": pending[:100],
            "working": pending.filter(state__in=WORKING).exists(),
        }
        context |= tasks.context_for(request, release)
        title = f"{release.title}: {release.phase or release.state}"
        return self.page(request, "admin/releases/release.html", title, **context)

    def texts_view(self, request: HttpRequest, pk: int, suite: str, hidden: bool) -> HttpResponse:
        """Show a few of a suite's public or hidden texts."""
        release = self.viewable(request, str(pk))
        if suite not in release.audit.suites:
            raise Http404
        title = f"{'Hidden' if hidden else 'Public'} texts of {suite}"
        rows = sample_texts(request, release, suite, hidden=hidden)
        return self.page(request, "admin/releases/texts.html", title, release=release, rows=rows, hidden=hidden)

    def changes_view(self, request: HttpRequest, pk: int, source: str, hidden: bool) -> HttpResponse:
        """Show what each cleaning rule did to a source, with samples of public or hidden texts."""
        release = self.viewable(request, str(pk))
        card = next((card for card in release.manifest.sources if card.name == source), None)
        if card is None:
            raise Http404
        samples = sample_changes(request, release, source, hidden=hidden)
        rules = [(rule, [sample for sample in samples if sample.rule == rule.name]) for rule in rules_of(card)]
        context = {"release": release, "source": card, "rules": rules, "hidden": hidden}
        return self.page(request, "admin/releases/changes.html", f"What cleaning changed in {source}", **context)

    def grow_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        """Take a generator or a source, and queue the build of a published release's successor."""
        release = self.viewable(request, str(pk))
        if release.is_draft:
            raise Http404
        if not request.user.has_perm("releases.add_build"):
            raise PermissionDenied
        sent = (request.POST, request.FILES) if request.method == "POST" else ()
        may_send = request.user.has_perm("releases.view_hidden_text")
        form = GrowForm(release, *sent, may_send_hidden_text=may_send, initial=filled_as_before(request))
        if form.is_valid():
            build = request_build(cast(User, request.user), "", form.cleaned_data["uploads"], form.options, release)
            return redirect("admin:releases_build_change", build.pk)
        return self.page(request, "admin/releases/grow.html", f"Add to {release.title}", release=release, form=form)


def _act(request: HttpRequest, release: Release) -> str:
    """Do to a release what the button pressed asks, and return the message to show."""
    action = request.POST.get("action")
    queued = f"{release} is the current release. The baselines and every live entry are queued on it."
    if (action, release.state) in (("publish", "draft"), ("make-current", "published")):
        publishing.publish(release, request.POST.get("waiver", "")[:2000])
        return (
            f"{release} is published as a shared task. The baselines are queued on it." if release.is_task else queued
        )
    if action == "terms":
        return tasks.set_terms(request, release)
    if action == "no-terms":
        return tasks.drop_terms(release)
    if action == "close":
        return tasks.close(release)
    if action == "decide":
        return tasks.decide(request, release)
    if action == "reinstate":
        publishing.reinstate(release)
        return queued
    if action == "trial" and release.is_draft:
        publishing.refuse_if_crossed(release)  # a run quotes dev texts
        enter_first(release)
        return "The baselines are queued on the draft. Their results are for staff only until it is published."
    if action == "baselines" and not release.retired_at:
        return baselines.enter_chosen(request, release)
    if action == "cancel-baselines":
        return baselines.cancel(request, release)
    if action == "endpoint" and not release.retired_at:
        return baselines.enter_endpoint(request, release)
    if action == "study" and not (release.is_draft or release.retired_at or release.is_blind):
        return baselines.request_study(request, release)
    if action == "retire":
        publishing.retire(release)
        return f"{release} is {release.phase or 'retired'}. Its board is frozen, and stays at its address."
    if action == "discard":
        publishing.discard(release)
        return f"The draft {release} is discarded."
    raise InputError(f"That cannot be done to a {release.state} release.")
