"""Real parts that a developer's machine may lack. CI has them all, so there a missing one is a failure."""

import importlib.util
import os
import shutil

import pytest


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def module(name):
    return importlib.util.find_spec(name) or missing(f"{name} is not installed")


def program(*names, path=None):
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or missing(f"{names[0]} is not installed")
