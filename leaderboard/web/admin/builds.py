"""The admin's pages for building a release."""

from typing import Any, cast

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from evaluator.errors import InputError
from evaluator.records import Json
from leaderboard.accounts.models import User
from leaderboard.releases.models import Build
from leaderboard.web.admin.readonly import ReadOnlyAdmin
from leaderboard.web.forms.releases import BuildForm
from leaderboard.workflows import publishing
from leaderboard.workflows.builds import cancel_build, request_build, retry_build


class BuildAdmin(ReadOnlyAdmin):
    """Starts builds, and follows them."""

    list_display = ["__str__", "state", "release", "created_by", "created_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return admin.ModelAdmin.has_add_permission(self, request)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """Take a recipe or a built release, and queue its build."""
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = (
            BuildForm(request.POST, request.FILES)
            if request.method == "POST"
            else BuildForm(initial=filled_as_before(request))
        )
        if form.is_valid():
            build = request_build(
                cast(User, request.user), form.cleaned_data["shipped"], form.cleaned_data["uploads"], form.options
            )
            return redirect("admin:releases_build_change", build.pk)
        return self.page(request, "admin/releases/new_build.html", "Build a release", form=form)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        """Show a build's progress or, on a POST, cancel it or try it again."""
        build = self.viewable(request, object_id)
        if request.method != "POST":
            context = {"build": build, "name_problem": build.release and publishing.name_problem(build.release)}
            return self.page(request, "admin/releases/build.html", f"{build}: {build.state}", **context)
        if not self.has_add_permission(request):
            raise PermissionDenied
        try:
            if request.POST.get("action") == "retry":
                retry_build(build, cast(User, request.user))
            else:
                cancel_build(build)
        except InputError as error:
            messages.error(request, str(error))
        return redirect(request.path)


def filled_as_before(request: HttpRequest) -> Json:
    """Return a form's values for the build that `?again=` names. Its files have to be chosen anew."""
    pk = request.GET.get("again", "")
    build = Build.objects.filter(pk=pk[:18]).first() if pk.isdecimal() else None
    return {"shipped": build.shipped, **build.options} if build else {}
