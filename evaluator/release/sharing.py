"""What the public may download of a release: a release again, without its hidden split."""

import hashlib
import io
import json
import zipfile
from typing import IO

import pyarrow.parquet as pq

from evaluator.release.folder import MANIFEST, PUBLIC, Release
from evaluator.release.manifest import Manifest, SuiteCard


def shareable_suites(manifest: Manifest) -> list[SuiteCard]:
    """List the ranked suites that have public splits, all of whose texts may be redistributed."""
    allowed = {source.name for source in manifest.sources if source.redistribute}
    return [
        suite
        for suite in manifest.ranked_suites
        if suite.has_public_splits and allowed.issuperset(suite.public_sources)
    ]


def write_download(release: Release, out: IO[bytes]) -> None:
    """Write a zip of the shareable suites' public splits.

    Its manifest leaves out the recipe, which can name the operator's own files, and sources that may not be shared.
    """
    allowed = {source.name for source in release.manifest.sources if source.redistribute}
    suites = [_with_sources(suite, allowed) for suite in shareable_suites(release.manifest)]
    used = {name for suite in suites for name in suite.sources}
    table = io.BytesIO()
    rows = pq.read_table(release.folder / PUBLIC, filters=[("suite", "in", [suite.name for suite in suites])])
    pq.write_table(rows, table, compression="zstd")
    manifest = release.manifest.replace(
        suites=suites,
        sources=[source.replace(revisions={}) for source in release.manifest.sources if source.name in used],
        files=release.manifest.files | {PUBLIC: hashlib.sha256(table.getbuffer()).hexdigest()},
    )
    published = {key: value for key, value in manifest.to_json().items() if key not in ("recipe", "audit")}
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(f"{manifest.name}/{MANIFEST}", json.dumps(published, indent=2))
        archive.writestr(f"{manifest.name}/{PUBLIC}", table.getvalue())


def _with_sources(suite: SuiteCard, names: set[str]) -> SuiteCard:
    """Return a suite's card without any word of its other sources, which may be sealed."""
    return suite.replace(
        sources=[name for name in suite.sources if name in names],
        hidden_sources=[name for name in suite.hidden_sources if name in names],
        funnels=[funnel for funnel in suite.funnels if funnel.source in names],
    )
