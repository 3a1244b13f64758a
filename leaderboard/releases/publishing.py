"""A release's life: draft, published, retired."""

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from evaluator.errors import InputError, Reason
from evaluator.releases import folder, validation
from evaluator.releases.audit import audit
from evaluator.releases.groups import key_fingerprint
from leaderboard.home import split_key
from leaderboard.jobs import runs
from leaderboard.releases import files
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.models import Edition, Release
from leaderboard.studies.models import Study
from leaderboard.submissions.baselines import FIRST, enter_first
from leaderboard.submissions.entering import enter_ranked
from leaderboard.submissions.models import UNFINISHED, State


def ever_public() -> set[str]:
    return {group for release in Release.public() for group in files.fetch(release).group_hashes("train", "dev")}


def add_draft(built: folder.Release) -> Release:
    """Check, audit and store a built release. One that is here already is returned as it is."""
    digest = files.digest_of(built)
    if known := Release.objects.filter(digest=digest).first():
        return known
    validation.check_shape(built)
    found = audit(built) | {"too_small": validation.small_slices(built)}
    files.store(built, digest)
    hidden_texts = len(built.table("test", ["text"])["text"].unique())
    fields = {"name": built.manifest["name"], "manifest": built.manifest, "audit": found, "hidden_texts": hidden_texts}
    catalogue_of(release := Release.objects.get_or_create(digest=digest, defaults=fields)[0])
    return release


def publish(release: Release, waiver: str = "") -> Release:
    """Make a release current, and queue the baselines and the previous board's entries on it."""
    if release.is_draft:
        _refuse_if_unfit(release, waiver.strip())
    with transaction.atomic():
        previous = Release.current() or Release.public().first()
        Release.objects.filter(is_current=True).update(is_current=False)
        if release.is_draft:
            release.published_at, release.previous = timezone.now(), previous
            release.waiver = waiver.strip() if release.audit["failures"] else ""
        release.is_current, release.retired_at = True, None
        release.save()
        release.runs.filter(submission__builtin__in=FIRST).update(
            repeat=False
        )  # an empty board is waiting on its trial
        enter_first(release)
        if previous:
            enter_ranked(previous, release)
        Study.objects.get_or_create(release=release)
        Edition.renew()
    return release


def retire(release: Release) -> None:
    """Stop work on a release. Its board stays where it is. If it was current, the latest other one takes over."""
    with transaction.atomic():
        unfinished = list(release.runs.select_for_update().filter(state__in=UNFINISHED).values_list("pk", flat=True))
        was_current, release.is_current, release.retired_at = release.is_current, False, timezone.now()
        release.save()
        if was_current and (successor := Release.public().filter(retired_at=None).first()):
            Release.objects.filter(pk=successor.pk).update(is_current=True)
            enter_first(successor)
            enter_ranked(release, successor)
        for pk in unfinished:
            with runs.locked(pk) as run:
                if run.is_unfinished:
                    runs.end(run, State.FAILED, Reason.RELEASE_RETIRED)
        Edition.renew()


def discard(release: Release) -> None:
    if not release.is_draft:
        raise InputError("A published release is permanent. It can be retired.")
    trained = list(release.runs.exclude(trained="").values_list("trained", flat=True))
    with transaction.atomic():
        release.runs.all().delete()
        Release.objects.filter(pk=release.pk).delete()
    files.remove(release)
    for name in trained:
        default_storage.delete(name)


def _refuse_if_unfit(release: Release, waiver: str) -> None:
    if Release.public().filter(name=release.name).exists():
        raise InputError(
            f"A different release is already published as {release.name}. Give this one a new name in its recipe."
        )
    if release.audit["too_small"]:
        raise InputError(" ".join(release.audit["too_small"]))
    if leaked := files.fetch(release).group_hashes("test") & ever_public():
        same_key = release.manifest["key_fingerprint"] == key_fingerprint(split_key())
        raise InputError(
            f"{len(leaked):,} of its hidden groups were in a public split of an earlier release. "
            + ("Build it again here." if same_key else "It was built with another split key: build it with this one.")
        )
    if release.audit["failures"] and not waiver:
        raise InputError(
            f"Its audit fails. {' '.join(release.audit['failures'])} It can be published only with a reason, "
            "which the board will show."
        )
