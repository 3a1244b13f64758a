"""The admin's pages for building a release."""

from typing import Any, cast

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from leaderboard.accounts.models import User
from leaderboard.queue.models import NO_LEASE
from leaderboard.releases.models import Build
from leaderboard.web.admin.readonly import ReadOnlyAdmin
from leaderboard.web.forms.releases import BuildForm
from leaderboard.workflows.builds import request_build


class BuildAdmin(ReadOnlyAdmin):
    """Starts builds, and follows them."""

    list_display = ["__str__", "state", "release", "created_by", "created_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return admin.ModelAdmin.has_add_permission(self, request)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """Take a recipe or a built release, and queue its build."""
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = BuildForm(request.POST, request.FILES) if request.method == "POST" else BuildForm()
        if form.is_valid():
            build = request_build(
                cast(User, request.user), form.cleaned_data["shipped"], form.cleaned_data["uploads"], form.options
            )
            return redirect("admin:releases_build_change", build.pk)
        return self.page(request, "admin/releases/new_build.html", "Build a release", form=form)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        """Show a build's progress or, on a POST, cancel it."""
        build = self.viewable(request, object_id)
        if request.method != "POST":
            return self.page(request, "admin/releases/build.html", f"{build}: {build.state}", build=build)
        if not self.has_add_permission(request):
            raise PermissionDenied
        Build.objects.filter(pk=build.pk, done=False).update(**NO_LEASE, done=True, error="It was cancelled.")
        return redirect(request.path)
