"""An admin page that shows records and changes none: every number on the board comes from a run."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from leaderboard.fields import RecordField


class ReadOnlyAdmin(admin.ModelAdmin):
    """The base of the admin's pages, with Django's own adding, changing and deleting turned off."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        """Show each typed record as the JSON that is stored. The instance is never saved, so it can be altered."""
        instance = context["original"]
        for field in self.opts.fields:
            if isinstance(field, RecordField):
                setattr(instance, field.name, field.value_to_string(instance))
        return super().render_change_form(request, context, *args, **kwargs)

    def viewable(self, request: HttpRequest, object_id: str) -> Any:
        """Return the record with this id, or answer 403 or 404."""
        if not self.has_view_permission(request):
            raise PermissionDenied
        record = self.get_object(request, object_id)
        if record is None:
            raise Http404
        return record

    def page(self, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
        """Render one of our own templates within the admin's layout."""
        return render(
            request, template, self.admin_site.each_context(request) | {"title": title, "opts": self.opts} | context
        )
