"""A small release to run as a shared task, and its entrants."""

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from leaderboard.accounts.models import Token, User
from tests.support.code import NOISE
from tests.support.filler import answers
from tests.support.releases import write_lines

RECIPE = """
name = "{name}"
title = "The {name}"
[sources.texts]
files = ["texts.jsonl"]
licence = "MIT"
[[suites]]
name = "answers"
sources = ["texts"]
"""
GENERATOR = "surprise-model"


def write_recipe(folder, name="cup", start=0):
    """Write a recipe and its texts, and return both paths."""
    texts = write_lines(folder / "texts.jsonl", answers(500, start=start) + answers(500, GENERATOR, start=start))
    (recipe := folder / "recipe.toml").write_text(RECIPE.format(name=name))
    return recipe, texts


class Entrant(Client):
    """A signed-in user with a token. `enter` submits code through the API, and returns the response."""

    def __init__(self, name):
        self.user = User.objects.create(username=name, email=f"{name}@example.org")
        super().__init__(headers={"Authorization": f"Bearer {Token.issue(self.user, 'tests')}"})
        self.force_login(self.user)

    def enter(self, name, scores=NOISE, **fields):
        upload = SimpleUploadedFile("detector.py", f"def score(texts): return {scores}\n# {name}".encode())
        fields = {"upload": upload, "entry": "detector:score", "name": name, "release": "cup"} | fields
        return self.post("/api/v1/submissions/code", fields)

    def act(self, submission, action):
        return self.post(f"/api/v1/submissions/{submission}/{action}")
