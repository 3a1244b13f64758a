"""Version 1 of the API."""

from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI

from evaluator.errors import InputError
from leaderboard.accounts.rates import TooOftenError
from leaderboard.api import account, closed, handouts, private_tests, reading, submitting
from leaderboard.api.reference import ReferencePage

api = NinjaAPI(
    title="Detectboard",
    version="1",
    description="Reading needs no account. To submit, make a token under Settings and send it as a bearer token.",
    docs=ReferencePage(),
    urls_namespace="api",
)
api.add_router("", reading.router, tags=["Reading"])
api.add_router("", closed.router, tags=["Reading"])
api.add_router("/submissions", submitting.router, tags=["Submitting"])
api.add_router("/releases", handouts.router, tags=["Submitting"])
api.add_router("/tests", private_tests.router, tags=["Private tests"])
api.add_router("/account", account.router, tags=["Account"])


@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: Exception) -> HttpResponse:
    """Answer 404 with the reason, which often lists the names that would have been found."""
    return api.create_response(request, {"detail": str(error)}, status=404)


@api.exception_handler(InputError)
def refused(request: HttpRequest, error: Exception) -> HttpResponse:
    """Answer 400 to bad input, or 429 if it is only a quota or a rate that was exceeded."""
    return api.create_response(request, {"detail": str(error)}, status=429 if isinstance(error, TooOftenError) else 400)
