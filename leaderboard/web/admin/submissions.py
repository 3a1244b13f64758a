"""The admin's pages of submissions and their runs."""

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from leaderboard.releases.samples import allow_hidden_text
from leaderboard.submissions.models import Run, Submission
from leaderboard.web.admin.readonly import ReadOnlyAdmin


@admin.register(Submission)
class SubmissionAdmin(ReadOnlyAdmin):
    """Lists submissions, without links to their uploads."""

    list_display = ["name", "owner", "kind", "created_at"]
    search_fields = ["name", "owner__username"]
    exclude = ["upload"]


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    """Lists runs. The log of hidden scoring has a page of its own, so that each look at it is recorded."""

    list_display = ["pk", "submission", "release", "state", "reason", "created_at", "finished_at"]
    list_filter = ["state", "release", "reason"]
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
