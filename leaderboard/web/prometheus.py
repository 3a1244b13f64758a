"""The deployment's figures for Prometheus."""

from collections.abc import Iterator, Mapping

from django.db.models import Count, Sum
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from leaderboard.jobs.models import Job, Stage
from leaderboard.jobs.overview import queues
from leaderboard.queue.models import Queue, Worker
from leaderboard.queue.waking import is_busy
from leaderboard.submissions.models import Run, State
from leaderboard.trials.models import Trial


class DatabaseCollector(Collector):
    """Reads every figure from the database, which knows the whole deployment, so any web process gives the same."""

    def collect(self) -> Iterator[Metric]:
        states = dict(Run.objects.order_by().values_list("state").annotate(Count("pk")))
        yield _gauge("runs", "Runs in each state.", "state", {state: states.get(state, 0) for state in State.values})
        failed = Run.objects.filter(state=State.FAILED).order_by().values_list("reason").annotate(Count("pk"))
        yield _gauge("failed_runs", "Failed runs by reason.", "reason", dict(failed))
        backlog = queues()
        yield _gauge(
            "waiting_jobs", "Jobs that no worker holds.", "needs", {queue.needs: queue.waiting for queue in backlog}
        )
        waits = {queue.needs: queue.longest_wait for queue in backlog}
        yield _gauge("longest_wait_seconds", "How long the oldest waiting job has waited.", "needs", waits)
        alive = {queue: Worker.alive(queue) for queue in Queue.values}
        counts = {queue: workers.count() for queue, workers in alive.items()}
        yield _gauge("workers", "Workers that are alive.", "queue", counts)
        busy = {queue: workers.filter(is_busy()).count() for queue, workers in alive.items()}
        yield _gauge("busy_workers", "Workers with work.", "queue", busy)
        paused = {queue: workers.exclude(paused="").count() for queue, workers in alive.items()}
        yield _gauge("paused_workers", "Workers that are short of disk space.", "queue", paused)
        yield GaugeMetricFamily("detectboard_waiting_trials", "Texts that wait to be tried.", Trial.queued().count())
        shards = Job.objects.filter(stage=Stage.SHARD, done=True)
        texts = shards.aggregate(texts=Sum("stop", default=0) - Sum("start", default=0))["texts"]
        yield CounterMetricFamily("detectboard_scored_texts", "Hidden texts scored.", texts)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    """Return a gauge with a sample for each value of one label."""
    gauge = GaugeMetricFamily(f"detectboard_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
