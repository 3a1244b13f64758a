"""Which detectors share a pass of their models, and where its features are kept."""

import hashlib
import json
from pathlib import Path

from evaluator.hub.repos import Repo
from evaluator.packages.spec import Spec
from evaluator.sandbox import devices
from evaluator.scoring import provenance


def pass_name(spec: Spec) -> str | None:
    """Return a name that is equal for built-ins that extract the same features here. Any other detector has none."""
    member = spec.member
    if member is None or not member.shared_pass:
        return None
    # A path may be relative to a trained detector's own folder.
    models = [
        (model.id, model.commit) if isinstance(model, Repo) else str((spec.path or Path()) / model)
        for model in spec.bases
    ]
    facts = [member.shared_pass, models, devices.hardware_class(), provenance.versions()]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def pass_folder(spec: Spec, passes: Path) -> Path | None:
    """Return the folder within `passes` that serves this detector, if it can share a pass."""
    name = pass_name(spec)
    return passes / name if name else None
