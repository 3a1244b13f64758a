"""The admin's pages of users and teams."""

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin

from leaderboard.accounts.models import Team, User
from leaderboard.web.admin.readonly import ReadOnlyAdmin

admin.site.register(User, UserAdmin)
admin.site.register(Team, ReadOnlyAdmin, list_display=["name", "founder"], exclude=["invitation"])
