"""The admin's page of workers and queues."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from leaderboard.jobs.models import Job
from leaderboard.jobs.overview import queues
from leaderboard.queue.models import Queue, Worker, kinds_of_work
from leaderboard.trials.models import Trial
from leaderboard.web.admin.readonly import ReadOnlyAdmin


@admin.register(Worker)
class WorkerAdmin(ReadOnlyAdmin):
    """Shows what each worker is doing and what is waiting, in place of Django's list."""

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        work_by_worker = {work.worker: work for kind in kinds_of_work() for work in kind.leased()}
        alive = set(Worker.alive(*Queue.values))
        context = {
            "workers": [
                (worker, worker in alive, work_by_worker.get(worker.name))
                for worker in Worker.objects.order_by("-seen_at")[:200]
            ],
            "queues": queues(),
            "trials": Trial.queued().count(),
            "retrying": Job.objects.filter(done=False).exclude(run__reason="").select_related("run__submission")[:20],
        }
        return self.page(request, "admin/workers.html", "Workers and queues", **context)
