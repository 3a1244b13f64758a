"""The admin's page of workers and queues."""

from typing import Any, NamedTuple

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Min
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from leaderboard.accounts.models import QueuedMail
from leaderboard.jobs.models import Job
from leaderboard.jobs.overview import queues
from leaderboard.queue.models import Leasable, Queue, Worker, kinds_of_work
from leaderboard.releases.models import Build
from leaderboard.submissions.models import WORKING, Run
from leaderboard.trials.models import Trial
from leaderboard.web.admin.readonly import ReadOnlyAdmin


class Waiting(NamedTuple):
    """Work that no worker holds. `address` is that of its page in the admin, if it has one."""

    activity: str
    address: str
    note: str


@admin.register(Worker)
class WorkerAdmin(ReadOnlyAdmin):
    """Shows what each worker is doing and what is waiting, in place of Django's list."""

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        work_by_worker = {work.worker: work for kind in kinds_of_work() for work in kind.leased()}
        alive = set(Worker.alive(*Queue.values))
        workers = sorted(Worker.objects.order_by("-seen_at")[:200], key=lambda each: (each not in alive, each.name))
        retrying = Run.objects.filter(state__in=WORKING).exclude(reason="")
        context = {
            "workers": [(worker, worker in alive, work_by_worker.get(worker.name)) for worker in workers],
            "running": len(alive),
            "lost": len(set(workers) - alive),
            "waiting": [_describe(work) for work in _waiting_work()],
            "queues": queues(),
            "trials": Trial.queued().count(),
            "retrying": retrying.select_related("submission", "release").defer("log", "staff_log")[:20],
        }
        return self.page(request, "admin/workers.html", "Workers and queues", **context)


def _waiting_work() -> list[Leasable]:
    """List all but mail, which needs no worker. A run counts once, and only while no worker is on it."""
    others = [work for kind in kinds_of_work() if kind not in (Job, QueuedMail) for work in kind.waiting()]
    unattended = Job.waiting().exclude(run__in=Job.leased().values("run"))
    firsts = Job.objects.filter(pk__in=unattended.values("run").annotate(first=Min("pk")).values("first"))
    jobs = firsts.select_related("run__submission", "run__release").defer("run__log", "run__staff_log")
    return [*others, *jobs.order_by("run__repeat", "run_id")]


def _describe(work: Leasable) -> Waiting:
    address = ""
    if isinstance(work, Build):
        address = reverse("admin:releases_build_change", args=[work.pk])
    elif isinstance(work, Job):
        address = reverse("admin:submissions_run_change", args=[work.run_id])
    return Waiting(work.activity, address, note="An earlier attempt was cut short." if work.retries else "")
