from django.contrib import admin

from leaderboard.readonly import ReadOnlyAdmin
from leaderboard.releases.models import Release


@admin.register(Release)
class ReleaseAdmin(ReadOnlyAdmin):
    list_display = ["name", "title", "is_current", "hidden_texts", "published_at"]
    fields = ["name", "title", "is_current", "hidden_texts", "published_at", "digest"]
