"""Building, auditing and publishing releases without a shell."""

from django.contrib import admin

from leaderboard.readonly import ReadOnlyAdmin
from leaderboard.releases.admin.builds import BuildAdmin
from leaderboard.releases.admin.releases import ReleaseAdmin
from leaderboard.releases.models import Build, Disclosure, HiddenTextView, Release

admin.site.register(Build, BuildAdmin)
admin.site.register(Release, ReleaseAdmin)
admin.site.register(Disclosure, ReadOnlyAdmin, list_display=["at", "user", "release", "host", "model"])
admin.site.register(HiddenTextView, ReadOnlyAdmin, list_display=["at", "user", "what"])
