"""Text in, score out: the detector protocol, the Hub adapter and the built-in detectors."""
