"""A detector behind an HTTP API, such as a commercial one. Every text that it scores is sent to that API."""

ENTRY = "detectors.http.detector:HttpDetector"


class HttpDetectorError(Exception):
    """The texts could not be scored. The message says why, and never holds the key."""
