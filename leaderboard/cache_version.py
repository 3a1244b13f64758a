"""The version that caches are keyed on. It changes by itself whenever anything that a stranger can see does."""

import copy
import hashlib
import secrets
from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Self

from django.db import connection, models, transaction


class CacheVersion(models.Model):
    """The version is a hash of every row's token.

    A writer changes a row that no other transaction holds, or adds one. So writers never wait for each other here, and
    there are only as many rows as there have been writers at one moment.
    """

    token = models.CharField(max_length=32)
    prepared = models.CharField(max_length=32, blank=True, help_text="The last version whose boards were worked out.")

    class Meta:
        app_label = "releases"  # where its table and its migrations are
        db_table = "releases_edition"

    def __str__(self) -> str:
        return self.token

    @classmethod
    def current(cls) -> str:
        with connection.cursor() as cursor:  # on every request, where building a queryset would be most of the cost
            cursor.execute(f"SELECT token FROM {cls._meta.db_table} ORDER BY id")
            tokens = "".join(token for (token,) in cursor.fetchall())
        return hashlib.blake2b(tokens.encode(), digest_size=16).hexdigest()

    @classmethod
    def renew(cls) -> None:
        cls._write(token=secrets.token_hex(16))

    @classmethod
    def unprepared(cls) -> str | None:
        """Return the current version, unless its boards have been worked out."""
        version = cls.current()
        return None if cls.objects.filter(prepared=version).exists() else version

    @classmethod
    def mark_prepared(cls, version: str) -> None:
        cls._write(prepared=version)

    @classmethod
    def _write(cls, **fields: str) -> None:
        with transaction.atomic(savepoint=False):
            free = cls.objects.select_for_update(skip_locked=True).values_list("pk", flat=True).first()
            if free is None:
                cls.objects.create(pk=secrets.randbits(62), **fields)
            else:
                cls.objects.filter(pk=free).update(**fields)


class PublicQuerySet[PublicModelT: models.Model](models.QuerySet[PublicModelT]):
    """Renews the cache version in the same transaction as each write that strangers could notice."""

    def update(self, **fields: Any) -> int:
        model: Any = self.model
        if model.private_fields.issuperset(fields):
            return super().update(**fields)
        with transaction.atomic(savepoint=False):
            if changed := super().update(**fields):
                CacheVersion.renew()
        return changed

    def bulk_create(self, objs: Iterable[PublicModelT], *args: Any, **options: Any) -> list[PublicModelT]:
        with transaction.atomic(savepoint=False):
            CacheVersion.renew()
            return super().bulk_create(objs, *args, **options)

    def delete(self) -> tuple[int, dict[str, int]]:
        with transaction.atomic(savepoint=False):
            CacheVersion.renew()
            return super().delete()


class PublicModel(models.Model):
    """A record that shows on cached pages. Changing any field of it but its `private_fields` renews the version."""

    private_fields: ClassVar[frozenset[str]] = frozenset()
    # False where a new record shows nowhere until another refers to it.
    shows_when_made: ClassVar[bool] = True

    objects = PublicQuerySet.as_manager()

    _as_stored: dict[str, object] | None = None

    class Meta:
        abstract = True

    def save(self, *args: Any, **options: Any) -> None:
        may_show = self.shows_when_made or not self._state.adding
        with transaction.atomic():
            super().save(*args, **options)
            values = self._public_values()
            if may_show and values != self._as_stored:
                CacheVersion.renew()
        self._as_stored = values

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any], **options: Any) -> Self:
        record = super().from_db(db, field_names, values, **options)
        record._as_stored = record._public_values()
        return record

    def delete(self, *args: Any, **options: Any) -> tuple[int, dict[str, int]]:
        with transaction.atomic():
            CacheVersion.renew()
            return super().delete(*args, **options)

    def refresh_from_db(self, *args: Any, **options: Any) -> None:
        super().refresh_from_db(*args, **options)
        self._as_stored = None

    def _public_values(self) -> dict[str, object]:
        """Copy the public fields that are loaded. Lists and dictionaries could otherwise be changed unnoticed."""
        names = (field.attname for field in self._meta.concrete_fields if field.name not in self.private_fields)
        loaded = {name: vars(self)[name] for name in names if name in vars(self)}
        return {name: copy.deepcopy(v) if isinstance(v, list | dict) else v for name, v in loaded.items()}
