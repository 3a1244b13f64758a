"""The site, as a WSGI server loads it."""

import gc
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from leaderboard.startup import setup

setup()
application = get_wsgi_application()

# No request should wait for the views to be imported, or for the collector to walk every module's objects again.
import_module(settings.ROOT_URLCONF)
gc.freeze()
