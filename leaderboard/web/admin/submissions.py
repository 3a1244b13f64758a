"""The admin's pages of submissions and their runs."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from evaluator.errors import Reason
from leaderboard.releases.samples import allow_hidden_text
from leaderboard.submissions.models import Run, State, Submission
from leaderboard.web.admin.readonly import ReadOnlyAdmin


class ModerationFilter(admin.SimpleListFilter):
    """Lists the submissions that staff have acted on."""

    title, parameter_name = "what staff have done", "moderation"
    conditions = {
        "hidden": ~Q(hidden_because=""),
        "flagged": ~Q(flag=""),
        "overruled": Q(pk__in=Run.objects.exclude(overruled_because="").values("submission")),
    }

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name.capitalize()) for name in self.conditions]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Submission]) -> QuerySet[Submission]:
        return queryset.filter(self.conditions.get(self.value() or "", Q()))


@admin.register(Submission)
class SubmissionAdmin(ReadOnlyAdmin):
    """Lists submissions, without links to their uploads."""

    list_display = ["name", "owner", "moderation", "entry", "visibility", "kind", "created_at"]
    list_filter = [ModerationFilter, "visibility"]
    list_select_related = ["owner"]
    search_fields = ["name", "owner__username"]
    exclude = ["upload"]

    def moderation(self, submission: Submission) -> str:
        reasons = {"Hidden": submission.hidden_because, "Flagged": submission.flag}
        return " ".join(f"{action}: {reason}" for action, reason in reasons.items() if reason)

    def entry(self, submission: Submission) -> str:
        """Link to its latest entry, which is where staff hide, flag and clear it."""
        shown = submission.runs.filter(state=State.RANKED, release__published_at__isnull=False)
        run = shown.values_list("pk", flat=True).first()
        return format_html('<a href="{}">Open its entry</a>', reverse("entry", args=[run])) if run else ""


class ReasonFilter(admin.SimpleListFilter):
    """Lists the runs that have failed, or are being tried again, for one reason."""

    title = parameter_name = "reason"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        seen = set(Run.objects.order_by().values_list("reason", flat=True).distinct())
        return [(reason.name, reason.title) for reason in Reason if reason.name in seen]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        return queryset.filter(reason=self.value()) if self.value() else queryset


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    """Lists runs. The log of hidden scoring has a page of its own, so that each look at it is recorded."""

    list_display = ["pk", "submission", "release", "state", "reason", "created_at", "finished_at"]
    list_filter = ["state", "release", ReasonFilter]
    exclude = ["staff_log"]
    readonly_fields = ["withheld_log"]

    def withheld_log(self, run: Run) -> str:
        address = reverse("admin:submissions_run_log", args=[run.pk])
        link = format_html('<a href="{}">Read it</a>. It may hold hidden text, so your view is recorded.', address)
        return link if run.staff_log else "Empty"

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        """Refuse to filter the list by the log's content, which would be a way to read it unrecorded."""
        return not lookup.startswith("staff_log") and super().lookup_allowed(lookup, value, request)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.log_view)
        return [path("<int:pk>/log/", view, name="submissions_run_log"), *super().get_urls()]

    def log_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        """Show what a run printed while it had hidden text."""
        run = self.viewable(request, str(pk))
        allow_hidden_text(request, f"the withheld log of run {pk}")
        return HttpResponse(run.staff_log, content_type="text/plain; charset=utf-8")
