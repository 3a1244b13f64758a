from django.core.wsgi import get_wsgi_application

from leaderboard.hosting.startup import setup

setup()
application = get_wsgi_application()
