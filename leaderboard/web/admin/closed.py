"""The admin's page of a release's closed detectors: counting the calls, sending, stopping and resuming."""

from typing import cast

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.closed.exposure import exposures
from leaderboard.closed.models import ClosedEntry
from leaderboard.closed.planning import Plan
from leaderboard.releases.models import Release
from leaderboard.releases.samples import allow_hidden_text
from leaderboard.web.admin.readonly import ReadOnlyAdmin
from leaderboard.web.forms.closed import ClosedForm
from leaderboard.workflows.closed import entering

PERMISSIONS = ("releases.change_release", "releases.view_hidden_text")


def closed_view(request: HttpRequest, pk: int, admin: ReadOnlyAdmin) -> HttpResponse:
    """Show a release's closed entries and the form for another. On a POST, first do what the button pressed asks."""
    release = admin.viewable(request, str(pk))
    if not request.user.has_perms(PERMISSIONS):
        raise PermissionDenied("Sending hidden text elsewhere needs the permissions to view it and to change releases.")
    action, message, opened = request.POST.get("action"), "", None
    form = ClosedForm(release, request.POST if action in ("count", "send") else None)
    try:
        if form.is_valid() and form.plan and action == "send":
            message = _send(request, form.plan)
        elif action == "log":
            opened = _chosen_entry(request, release)
            allow_hidden_text(request, f"what {opened.host} said of {release}")
        elif action and not form.is_bound:
            message = _act(action, _chosen_entry(request, release))
    except InputError as error:
        messages.error(request, str(error))
    if message:
        messages.success(request, message)
        admin.log_change(request, release, message)
        return redirect(request.path)
    entries = list(release.closed_entries.select_related("disclosure"))
    return admin.page(
        request,
        "admin/releases/closed.html",
        f"Closed detectors on {release.title}",
        release=release,
        form=form,
        plan=form.plan,
        entries=entries,
        opened=opened,
        working=any(not entry.done for entry in entries),
        exposures=exposures(release),
    )


def _send(request: HttpRequest, plan: Plan) -> str:
    """Enter a plan, if it is the one that was shown and agreed to, and return the message to show."""
    if request.POST.get("plan") != plan.digest:
        raise InputError("Nothing was sent, because the calls are no longer those that you saw. Check them again.")
    if not request.POST.get("understood"):
        raise InputError("Nothing was sent. Tick the box to confirm that hidden text may be.")
    entry = entering.enter(plan, cast(User, request.user))
    return f"{entry.name} is queued, for {plan.calls:,} calls to {entry.host}."


def _act(action: str, entry: ClosedEntry) -> str:
    """Do to an entry what the button pressed asks, and return the message to show."""
    if action == "stop":
        entering.stop(entry)
        return f"No more is sent to {entry.name}. Its answers so far are kept."
    if action == "resume":
        entering.resume(entry)
        return f"{entry.name} is queued again. Only texts that have no answer are sent."
    if action in ("list", "unlist"):
        ClosedEntry.objects.filter(pk=entry.pk).update(is_listed=action == "list")
        return f"{entry.name} is {'on' if action == 'list' else 'off'} the board. The card still says what was sent."
    raise InputError("That cannot be done to a closed detector.")


def _chosen_entry(request: HttpRequest, release: Release) -> ClosedEntry:
    for entry in release.closed_entries.all():
        if str(entry.pk) == request.POST.get("entry"):
            return entry
    raise Http404
