"""Entering closed detectors, and sending them their texts."""
