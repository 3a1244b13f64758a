"""What load balancers and monitoring ask for: health, readiness and metrics."""

import logging
from collections.abc import Callable
from functools import cache, lru_cache
from time import monotonic

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from leaderboard.operations import probes
from leaderboard.web.prometheus import DatabaseCollector

logger = logging.getLogger(__name__)

READY_SECONDS = 5

_is_migrated = cache(probes.migrations)  # only success is remembered


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    """Answer as long as the process is up, whatever it depends on."""
    return HttpResponse("ok\n", content_type="text/plain")


@never_cache
def readiness(request: HttpRequest) -> HttpResponse:
    """Say which of the site's dependencies answer, with a 503 if it cannot serve.

    Without the broker the site works, and runs wait. Causes go to the log, since they can name hosts.
    """
    passed = _probe_all(int(monotonic() / READY_SECONDS))
    is_ready = all(ok for name, ok in passed.items() if name != "broker")
    return JsonResponse(passed, status=200 if is_ready else 503)


@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    """Give Prometheus's figures to staff or to the holder of the metrics token, and 404 to anyone else."""
    given, token = request.headers.get("Authorization", ""), settings.METRICS_TOKEN
    has_token = token and constant_time_compare(given, f"Bearer {token}")
    if not (request.user.has_perm("jobs.view_worker") or has_token):
        raise Http404
    return HttpResponse(generate_latest(DatabaseCollector()), content_type=CONTENT_TYPE_LATEST)


@lru_cache(maxsize=1)
def _probe_all(period: int) -> dict[str, bool]:
    """Run every probe. The answer is cached for one `period`, because anyone can ask."""
    checks: dict[str, Callable[[], None]] = {
        "database": probes.database,
        "migrations": _is_migrated,
        "storage": probes.storage,
        "broker": probes.broker,
    }
    problems = {name: probes.problem(probe) for name, probe in checks.items()}
    for name, problem in problems.items():
        if problem:
            logger.warning("Not ready: %s: %s", name, problem)
    return {name: not problem for name, problem in problems.items()}
