"""Deleting a user, by their own wish or a superuser's."""

import secrets
from collections.abc import Collection
from typing import NamedTuple

from allauth.account.models import EmailAddress
from django.contrib.admin.models import LogEntry
from django.contrib.auth.hashers import make_password
from django.db import models, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from evaluator.errors import InputError
from leaderboard.accounts.models import QueuedMail, Team, User
from leaderboard.releases.models import Build, Disclosure, HiddenTextView
from leaderboard.submissions.models import Submission
from leaderboard.workflows import erasing, teams

# What someone did as staff stays on record under their name, or deleting an account would cover their tracks.
STAFF_RECORDS = (Build, Disclosure, HiddenTextView, LogEntry)


class Loss(NamedTuple):
    """What would go with a user: the `teams` that have no other member, and the `submissions` that no team keeps."""

    teams: list[Team]
    submissions: list[Submission]


def loss_of(user: User) -> Loss:
    ending = [team for team in _teams_of(user) if not team.members.exclude(pk=user.pk).exists()]
    return Loss(ending, list(user.submissions.filter(Q(team=None) | Q(team__in=ending))))


def delete_user(user: User) -> None:
    """Delete a user with their tokens, addresses, waiting mail and own submissions. Their teams keep theirs.

    The records that must outlive them pass to a stand-in, which nobody can sign in as.
    """
    with transaction.atomic():
        # With the superusers locked too, two of them cannot each leave the site to the other.
        list(User.objects.select_for_update().filter(Q(pk=user.pk) | Q(is_superuser=True)).order_by("pk"))
        check_a_superuser_remains([user])
        for team in _teams_of(user):
            teams.remove_member(team, user)
        erasing.erase(user.submissions.filter(team=None))
        addresses = EmailAddress.objects.filter(user=user).values_list("email", flat=True)
        QueuedMail.objects.filter(recipient__in=[user.email, *addresses]).delete()
        if lasting := _lasting_records(user):
            is_named = any(records.model in STAFF_RECORDS for _, records in lasting)
            stand_in = _stand_in(former_username=user.username if is_named else "")
            for field, records in lasting:
                records.update(**{field: stand_in})
        user.delete()


def check_a_superuser_remains(leaving: Collection[User]) -> None:
    """Refuse to delete users if no superuser could sign in afterwards."""
    superusers = set(User.objects.filter(is_superuser=True, is_active=True).values_list("pk", flat=True))
    if superusers and superusers <= {user.pk for user in leaving}:
        raise InputError("That would leave the site with no superuser. Make someone else one first.")


def _teams_of(user: User) -> QuerySet[Team]:
    """Return a user's teams, and any without members that still holds their submissions or has them as its founder."""
    abandoned = Q(members=None) & (Q(founder=user) | Q(submissions__owner=user))
    return Team.objects.filter(Q(members=user) | abandoned).distinct().order_by("pk")


def _lasting_records(user: User) -> list[tuple[str, QuerySet[models.Model]]]:
    """Find what outlives a user, by the field that names them: all that protects them, and the admin's history."""
    lasting = []
    for relation in User._meta.get_fields(include_hidden=True):
        if isinstance(relation, models.ManyToOneRel):
            model, field = relation.field.model, relation.field.name
            records = model._default_manager.filter(**{field: user})
            if (relation.on_delete is models.PROTECT or model is LogEntry) and records.exists():
                lasting.append((field, records))
    return lasting


def _stand_in(former_username: str) -> User:
    """Make a stand-in. Its name has spaces, so nobody can sign up under one like it."""
    return User.objects.create(
        username=f"Deleted user {secrets.token_hex(4)}",
        former_username=former_username,
        password=make_password(None),
        is_active=False,
        wants_mail=False,
        deleted_at=timezone.now(),
    )
