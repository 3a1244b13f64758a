from django.contrib import admin

from leaderboard.jobs.models import Worker
from leaderboard.readonly import ReadOnlyAdmin


@admin.register(Worker)
class WorkerAdmin(ReadOnlyAdmin):
    list_display = ["name", "seen_at", "sandbox_problem"]
