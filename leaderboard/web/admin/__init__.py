"""The admin: releases, submissions, people and workers."""

from django.contrib import admin

from leaderboard.private_tests.models import PrivateTest
from leaderboard.releases.models import Build, Disclosure, HiddenTextView, Release
from leaderboard.web.admin import accounts, submissions, workers  # noqa: F401  # each registers its own pages
from leaderboard.web.admin.builds import BuildAdmin
from leaderboard.web.admin.readonly import ReadOnlyAdmin
from leaderboard.web.admin.releases import ReleaseAdmin

admin.site.register(Build, BuildAdmin)
admin.site.register(Release, ReleaseAdmin)
admin.site.register(Disclosure, ReadOnlyAdmin, list_display=["at", "user", "release", "host", "model"])
admin.site.register(HiddenTextView, ReadOnlyAdmin, list_display=["at", "user", "what"])
# Neither its name nor its contents are shown here. Opening it on the site is recorded.
_ABOUT_A_TEST = ["id", "owner", "team", "texts", "created_at", "expires_at"]
admin.site.register(PrivateTest, ReadOnlyAdmin, list_display=_ABOUT_A_TEST, fields=_ABOUT_A_TEST)
