"""Making a built release the current one."""

from django.db import transaction

from evaluator.errors import InputError
from evaluator.releases import folder
from evaluator.releases.groups import key_fingerprint
from leaderboard.home import split_key
from leaderboard.releases import files
from leaderboard.releases.models import Release
from leaderboard.submissions.entering import enter_baselines, enter_ranked

# Figures on fewer groups than this say too much about single hidden texts, and too little about a detector.
FEWEST_GROUPS = 50


def ever_public() -> set[str]:
    return {group for release in Release.objects.all() for group in files.fetch(release).group_hashes("train", "dev")}


def publish(built: folder.Release) -> Release:
    """Store the release, make it current, and queue the baselines and the previous board's entries on it."""
    name, digest = built.manifest["name"], files.digest_of(built)
    release = Release.objects.filter(name=name).first()
    if release and release.digest != digest:
        raise InputError(f"A different release is already published as {name}. Give this one a new name in its recipe.")
    if release is None:
        _refuse_if_unfit(built)
        files.store(built)
        hidden_texts = len(built.table("test", ["text"])["text"].unique())
        release = Release(name=name, digest=digest, manifest=built.manifest, hidden_texts=hidden_texts)
    with transaction.atomic():
        previous = Release.current()
        Release.objects.filter(is_current=True).update(is_current=False)
        release.is_current = True
        release.save()
        enter_baselines(release)
        if previous:
            enter_ranked(previous, release)
    return release


def _refuse_if_unfit(built: folder.Release) -> None:
    if leaked := built.group_hashes("test") & ever_public():
        same_key = built.manifest["key_fingerprint"] == key_fingerprint(split_key())
        raise InputError(
            f"{len(leaked):,} of its hidden groups were in a public split of an earlier release. "
            + ("Build it again here." if same_key else "It was built with another split key: build it with this one.")
        )
    for suite in built.suites:
        for side, count in suite["groups"]["test"].items():
            if 0 < count < FEWEST_GROUPS:
                raise InputError(
                    f"Suite {suite['name']} has {side} text from only {count} hidden groups, and needs "
                    f"{FEWEST_GROUPS}. Add more texts, or leave the suite out."
                )
