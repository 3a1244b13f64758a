"""The two kinds of error that a user is meant to read."""

from enum import Enum


class InputError(Exception):
    """A file, name or option cannot be used. The message names the cause."""


class Reason(Enum):
    """Every way in which a run can fail: a title, what to do about it, and whether the platform is at fault.

    A reason is all that a submitter learns of a failure on hidden text. Member names are stored with runs.
    """

    FILES_REFUSED = "The detector's files could not be used", "Correct the cause given and submit again."
    REQUIREMENTS = (
        "The requirements could not be installed",
        "Check the names and versions. Each must have a wheel: nothing is built from source.",
    )
    IMPORT_FAILED = (
        "The module could not be imported",
        "Read the traceback in the log. List missing packages under requirements, and Hub models under models.",
    )
    ENTRY_NOT_FOUND = "The entry point was not found", "Name a function or class in the module, as module:callable."
    LOAD_FAILED = (
        "The detector could not be loaded",
        "Read the traceback in the log. A class is built with no arguments, and Hub models must be declared.",
    )
    UNTRAINED_HEAD = (
        "The checkpoint has no trained classification head",
        "Its head would be randomly initialised, so its scores would be noise. Submit a fine-tuned sequence "
        "classifier, or wrap a custom head in a Python entry point.",
    )
    UNFIT_MODEL = "The model cannot be used", ""
    BAD_DECLARATION = (
        "The detector describes its scores in an unknown way",
        'Set `scale` to "probability", "logit" or "raw", and `higher_is_machine` to True or False.',
    )
    RAISED = "The detector raised an exception", "It must return a score for any text, however short or long."
    NOT_NUMBERS = "The detector did not return a list of numbers", "Return one float for each text, in a flat list."
    WRONG_COUNT = "The detector returned the wrong number of scores", "Return one score for each text, in order."
    NOT_FINITE = (
        "A score was NaN or infinite",
        "Return a finite score for every text. Look for a division by zero or the logarithm of zero.",
    )
    OUT_OF_RANGE = (
        "A probability was outside [0, 1]",
        'If the scores are not probabilities, declare their scale as "logit" or "raw".',
    )
    CONSTANT = (
        "Every text got the same score",
        "Such a detector ranks nothing. Check that its weights load and that each text reaches the model.",
    )
    TIMEOUT = "The detector ran out of time", "Make it faster, or score the texts of each call in batches."
    OUT_OF_MEMORY = "The detector ran out of memory", "Use smaller batches or a smaller model."
    OUT_OF_SCRATCH = "The detector filled its scratch folder", "Write less to temporary files."
    TOO_MANY_PROCESSES = "The detector started too many processes or threads", "Use a pool of fixed size."
    TOO_MUCH_OUTPUT = "The detector printed too much", "Print less while loading and scoring."
    CRASHED = "The detector's process died", "Look for a call to exit, or a crash in a compiled library."
    UNSTABLE = (
        "Some texts got other scores when they were scored again",
        "A score must depend on its own text alone. Do not scale scores within a call, keep state between calls, or "
        "leave dropout or sampling on.",
    )
    UNFIT_DATA = "The texts could not train the detector", "Change the texts or the settings, and train it again."
    MISSING_PACKAGE = "An optional package is missing", "", True
    ENDPOINT = "The endpoint gave no usable answer", "", True
    HUB_UNREACHABLE = "The Hugging Face Hub could not be reached", "Try again later.", True
    INDEX_UNREACHABLE = "The package index could not be reached", "Try again later.", True
    NO_SANDBOX = (
        "There is no working sandbox",
        "Code runs only inside one. Classifiers and built-ins need none.",
        True,
    )
    GPU_FAILED = "The GPU failed", "", True
    DISK_FULL = "The worker's disk was full", "Try again later.", True
    NO_WORKER = "No suitable worker took the run in time", "Try again later.", True
    WORKER_LOST = "The worker stopped responding", "Try again later.", True
    INTERNAL = "The platform failed", "Staff can read the cause in the run's log. Try again later.", True
    RELEASE_RETIRED = "The release was retired", "The submission is run on the release that is current next.", True
    TASK_FINISHED = "The shared task finished first", "Its organiser revealed the board without waiting for this run."
    NOT_CONFIRMED = "The polarity was not confirmed in time", "Submit the detector again."

    def __init__(self, title: str, advice: str, platform: bool = False) -> None:
        self.title, self.advice, self.platform = title, advice, platform


class Failure(Exception):
    """A detector could not be run. `detail` may depend on the texts, so it is public only if they were."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(" ".join(part for part in (f"{reason.title}.", detail, reason.advice) if part))
        self.reason, self.detail = reason, detail
