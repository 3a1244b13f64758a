from django.contrib import admin

from leaderboard.readonly import ReadOnlyAdmin
from leaderboard.submissions.models import Run, Submission


@admin.register(Submission)
class SubmissionAdmin(ReadOnlyAdmin):
    list_display = ["name", "owner", "kind", "created_at"]
    search_fields = ["name", "owner__username"]
    exclude = ["upload"]


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["pk", "submission", "release", "state", "reason", "created_at", "finished_at"]
    list_filter = ["state", "release", "reason"]
