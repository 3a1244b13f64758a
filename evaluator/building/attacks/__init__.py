"""Diagnostic suites derived from a finished one: RAID's eleven kinds of attack, and the mixing curve."""
