"""The admin's pages of users and teams. Only a superuser deletes either, and then as the site itself would."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import ManyToManyField, QuerySet
from django.forms import CheckboxSelectMultiple
from django.http import HttpRequest

from evaluator.errors import InputError
from leaderboard.accounts.models import Team, User
from leaderboard.web.admin.readonly import ReadOnlyAdmin
from leaderboard.workflows import deleting, teams

# What Django's page of confirmation shows: a nested list, counts by kind, missing permissions and obstacles.
Consequences = tuple[list[Any], dict[str, int], set[str], list[str]]


class DeletedBySuperuser(admin.ModelAdmin):
    """Sends the deletion of many records through `delete_model`, like that of one."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        with transaction.atomic():
            for record in queryset:
                self.delete_model(request, record)


class WithCheckboxes(admin.ModelAdmin):
    """Offers permissions and groups as boxes to tick. Django's pair of lists fails the check of accessibility."""

    filter_horizontal = ()
    formfield_overrides = {ManyToManyField: {"widget": CheckboxSelectMultiple}}


admin.site.unregister(Group)


@admin.register(Group)
class GroupAdmin(WithCheckboxes, auth_admin.GroupAdmin):
    """Django's own page of groups."""


@admin.register(User)
class UserAdmin(DeletedBySuperuser, WithCheckboxes, auth_admin.UserAdmin):
    """Lists accounts, without the stand-ins of deleted ones, which could otherwise be given a password."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).filter(deleted_at=None)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Consequences:
        try:
            deleting.check_a_superuser_remains(objs)
        except InputError as error:
            return [], {}, set(), [str(error)]
        listed: list[Any] = []
        for user in objs:
            loss = deleting.loss_of(user)
            lost = ["Their tokens, addresses and private tests"]
            lost += [f"Team: {team}, which has no other member" for team in loss.teams]
            lost += [f"Submission: {each}. A frozen board keeps an anonymous row" for each in loss.submissions]
            listed += [f"User: {user}", lost]
        return listed, {"users": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        deleting.delete_user(obj)


@admin.register(Team)
class TeamAdmin(DeletedBySuperuser, ReadOnlyAdmin):
    """Lists teams, without their invitations."""

    list_display = ["name", "founder"]
    search_fields = ["name"]
    exclude = ["invitation"]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Consequences:
        kept = [
            "Its submissions and private tests go back to whoever made them, and its name leaves frozen boards too",
            "Entries in an unfinished shared task are withdrawn",
        ]
        return [line for team in objs for line in (f"Team: {team}", kept)], {"teams": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Team) -> None:
        teams.delete_team(obj)
