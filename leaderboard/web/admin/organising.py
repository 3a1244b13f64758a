"""The admin's pages for an organiser: handing out a task's texts, and taking away a frozen board."""

import tempfile
import zipfile
from typing import cast

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header

from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.web.admin.readonly import ReadOnlyAdmin
from leaderboard.web.archive import pages, results
from leaderboard.workflows import handing_out

PAGES = "pages.zip"


class OrganisingAdmin(ReadOnlyAdmin):
    """The part of a release's admin that an organiser needs besides a task's terms."""

    def get_urls(self) -> list[URLPattern]:
        admin_view = self.admin_site.admin_view
        return [
            path("<int:pk>/hand-out/", admin_view(self.hand_out_view), name="releases_release_hand_out"),
            path("<int:pk>/export/<str:name>", admin_view(self.export_view), name="releases_release_export"),
            *super().get_urls(),
        ]

    def hand_out_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        """Say what handing out a task's test texts would cost. On a POST, do it."""
        release = self.viewable(request, str(pk))
        if not request.user.has_perms(["releases.change_release", "releases.view_hidden_text"]):
            raise PermissionDenied
        try:
            handing_out.check_can_hand_out(release)
            if request.method != "POST":
                spoiled = handing_out.spoiled_by(release)
                return self.page(
                    request,
                    "admin/releases/hand_out.html",
                    f"Hand out the test texts of {release.title}",
                    release=release,
                    spoiled=spoiled,
                    shortcuts=handing_out.telling_copies(release),
                    is_forbidden=any(each.forbids for each in spoiled),
                    spoils_live=any(not each.release.retired_at for each in spoiled),
                )
            handing_out.hand_out(release, cast(User, request.user), may_spoil_others="spoil" in request.POST)
        except InputError as error:
            messages.error(request, str(error))
        else:
            message = f"Entrants of {release} can download its test texts, and send prediction files."
            messages.success(request, message)
            self.log_change(request, release, message)
        return redirect("admin:releases_release_change", pk)

    def export_view(self, request: HttpRequest, pk: int, name: str) -> HttpResponseBase:
        """Send a frozen board's final table, its entries' provenance, or a zip of those and its pages."""
        release = self.viewable(request, str(pk))
        if not release.retired_at or name not in (results.TABLE, results.PROVENANCE, PAGES):
            raise Http404
        filename = f"{release.name}-{name}"
        if name == PAGES:
            file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                for member, content in pages.archive_files(release):
                    archive.writestr(f"{release.name}/{member}", content)
            file.seek(0)
            return FileResponse(file, as_attachment=True, filename=filename)
        if name == results.TABLE:
            response = HttpResponse(results.final_table(release), content_type="text/csv; charset=utf-8")
        else:
            response = HttpResponse(results.provenance(release), content_type="application/json")
        response["Content-Disposition"] = str(content_disposition_header(as_attachment=True, filename=filename))
        return response
