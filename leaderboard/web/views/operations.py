import logging
from collections.abc import Iterator
from functools import cache, lru_cache
from time import monotonic
from typing import Any

from django.conf import settings
from django.db.models import Count, Sum
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from leaderboard.jobs.models import Job, Stage
from leaderboard.jobs.overview import queues
from leaderboard.operations import probes
from leaderboard.queue.models import Queue, Worker
from leaderboard.queue.waking import is_busy
from leaderboard.submissions.models import Run, State
from leaderboard.trials.models import Trial

logger = logging.getLogger(__name__)

READY_SECONDS = 5

_is_migrated = cache(probes.migrations)  # only success is remembered


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


@never_cache
def readiness(request: HttpRequest) -> HttpResponse:
    """Causes go to the log, since they can name hosts. Without the broker the site works and runs wait."""
    found = _probe_all(int(monotonic() / READY_SECONDS))
    return JsonResponse(found, status=200 if all(ok for name, ok in found.items() if name != "broker") else 503)


@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    given, token = request.headers.get("Authorization", ""), settings.METRICS_TOKEN
    if not (request.user.has_perm("jobs.view_worker") or (token and constant_time_compare(given, f"Bearer {token}"))):
        raise Http404
    return HttpResponse(generate_latest(FromDatabase()), content_type=CONTENT_TYPE_LATEST)


@lru_cache(maxsize=1)
def _probe_all(period: int) -> dict[str, bool]:
    """Once a period, because anyone can ask."""
    checks: dict[str, Any] = {
        "database": probes.database,
        "migrations": _is_migrated,
        "storage": probes.storage,
        "broker": probes.broker,
    }
    problems = {name: probes.problem(probe) for name, probe in checks.items()}
    for name in (name for name in problems if problems[name]):
        logger.warning("Not ready: %s: %s", name, problems[name])
    return {name: not problem for name, problem in problems.items()}


class FromDatabase(Collector):
    """The database knows the whole deployment, so any web process gives the same figures."""

    def collect(self) -> Iterator[Metric]:
        states = dict(Run.objects.order_by().values_list("state").annotate(Count("pk")))
        yield _gauge("runs", "Runs in each state.", "state", {state: states.get(state, 0) for state in State.values})
        failed = Run.objects.filter(state=State.FAILED).order_by().values_list("reason").annotate(Count("pk"))
        yield _gauge("failed_runs", "Failed runs by reason.", "reason", dict(failed))
        found = queues()
        yield _gauge("waiting_jobs", "Jobs that no worker holds.", "needs", {q.needs: q.waiting for q in found})
        waits = {queue.needs: queue.longest_wait for queue in found}
        yield _gauge("longest_wait_seconds", "How long the oldest waiting job has waited.", "needs", waits)
        alive = {queue: Worker.alive(queue) for queue in Queue.values}
        yield _gauge("workers", "Workers that are alive.", "queue", {q: w.count() for q, w in alive.items()})
        yield _gauge(
            "busy_workers", "Workers with work.", "queue", {q: w.filter(is_busy()).count() for q, w in alive.items()}
        )
        paused = {queue: workers.exclude(paused="").count() for queue, workers in alive.items()}
        yield _gauge("paused_workers", "Workers that are short of disk space.", "queue", paused)
        yield GaugeMetricFamily("detectboard_waiting_trials", "Texts that wait to be tried.", Trial.queued().count())
        shards = Job.objects.filter(stage=Stage.SHARD, done=True)
        texts = shards.aggregate(texts=Sum("stop", default=0) - Sum("start", default=0))["texts"]
        yield CounterMetricFamily("detectboard_scored_texts", "Hidden texts scored.", texts)


def _gauge(name: str, meaning: str, label: str, values: dict) -> Metric:
    gauge = GaugeMetricFamily(f"detectboard_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
