"""Loaded before Django's settings, so that no test can touch a real deployment."""

import atexit
import os
import shutil
import tempfile
from contextlib import ExitStack

from hypothesis import settings

for name in [name for name in os.environ if name.startswith("DETECTBOARD_")] + ["DATABASE_URL", "CELERY_BROKER_URL"]:
    os.environ.pop(name, None)
os.environ["DETECTBOARD_HOME"] = tempfile.mkdtemp(prefix="detectboard-tests-")
os.environ["DETECTBOARD_SPLIT_KEY"] = "the tests' split key"
os.environ["DETECTBOARD_SUBMISSIONS_PER_WEEK"] = "1000000"  # the tests of this quota set their own
os.environ["DETECTBOARD_SPARE_SANDBOX"] = "off"  # most tests run no model, and would only wait for its imports
# Playwright keeps an event loop running in the main thread, which Django would take for asynchronous code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
if os.environ.get("PYTEST_XDIST_WORKER"):  # the tests run side by side, and threads that share a core only spin
    os.environ["OMP_NUM_THREADS"] = "1"
atexit.register(shutil.rmtree, os.environ["DETECTBOARD_HOME"], ignore_errors=True)

if os.environ.get("TEST_ON_POSTGRESQL"):
    from tests.support import services

    atexit.register((servers := ExitStack()).close)
    os.environ["DATABASE_URL"] = servers.enter_context(services.Postgresql()).url
    os.environ["CELERY_BROKER_URL"] = servers.enter_context(services.Redis()).url

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
