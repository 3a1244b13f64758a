"""The texts of a closed entry."""

from evaluator.data.dataset import Dataset
from evaluator.release.sampling import Sample, read_sample
from evaluator.scoring.scorer import shuffled
from leaderboard.closed.models import ClosedEntry
from leaderboard.releases import files
from leaderboard.releases.models import Release


def texts_to_send(release: Release, sample: Sample) -> list[str]:
    """Return a sample's distinct texts in a secret order, which tells the vendor nothing of labels or groups."""
    return shuffled(read_sample(files.fetch(release), sample).texts, release.order_secret.encode())


def scored_rows(entry: ClosedEntry) -> Dataset:
    """Return the rows on which an entry is compared: its sample, without the texts that it refused."""
    texts = texts_to_send(entry.release, entry.sample) if entry.refused else []
    return read_sample(files.fetch(entry.release), entry.sample, {texts[position] for position in entry.refused})
