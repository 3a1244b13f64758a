"""Every address, as each kind of person, and the API with whatever input."""

import itertools
import re
from urllib.parse import quote

import pytest
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaluator.packages.http import read_description
from leaderboard.accounts.models import Team, Token, User
from leaderboard.api.reading import BoardQuery
from leaderboard.closed.planning import make_plan
from leaderboard.urls import urlpatterns
from leaderboard.web.forms.submissions import CodeForm, ModelForm
from leaderboard.workflows.closed import entering
from tests.support.code import NOISE
from tests.support.vendor import KEY, Vendor

pytestmark = pytest.mark.slow

# It prints all that it is given, hidden texts too.
TELLTALE = f"# secret-source\ndef score(texts): return print(*texts, 'secret-log') or {NOISE}"
QUITTER = f"""
import sys
seen = []
def score(texts): return seen.extend(texts) or (sys.exit(texts) if len(seen) > 600 else {NOISE})
"""
ADDRESSES = sorted({simplify_regex(pattern) for _, pattern, *_ in extract_views_from_urlpatterns(urlpatterns)})


def with_token(user):
    (client := Client(headers={"Authorization": f"Bearer {Token.issue(user, 'tests')}"})).force_login(user)
    return client


def score_a_closed_detector(release, worker, hidden, folder):
    """Its vendor refuses one text, and quotes it."""
    refused = []

    def refuse_one(text):
        if not refused and any(phrase in text[:100] for phrase in hidden):
            refused.append(text)
        return (422, {"error": text}) if text in refused else None

    with Vendor() as vendor, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPTZERO_API_KEY", KEY)
        vendor.intercept = refuse_one
        plan = make_plan(
            release, read_description(vendor.describe("gptzero", folder)), ["paraphrase"], 50, afresh=False
        )
        entry = entering.enter(plan, User.objects.create(username="staff"))
        worker.drain()
    entry.refresh_from_db()
    assert entry.state == "scored"
    return entry


def test_nothing_private_or_hidden_is_found_where_it_does_not_belong(
    user, stranger, submit_code, worker, starter, tmp_path
):
    (team := Team.objects.create(name="Lab", founder=user)).members.add(user)
    private = submit_code(TELLTALE, name="secret-name", description="secret-words", private="on", team="Lab")
    public = submit_code(TELLTALE, name="open")
    failed = submit_code(QUITTER)
    essay = SimpleUploadedFile("secret-file.txt", b"This is a secret-essay.")
    fields = {"files": essay, "scores": SimpleUploadedFile("s.json", b"[0.9]"), "label": "human", "name": "secret-test"}
    test = with_token(user).post("/api/v1/tests", fields).json()["id"]
    worker.drain()
    public_text = " ".join(text for split in ("train", "dev") for text in starter.table(split)["text"].to_pylist())
    hidden = {found[0] for text in starter.split("test", "reserve").texts if (found := re.search(r"(\w+ ){8}", text))}
    hidden = {phrase for phrase in hidden if phrase not in public_text}
    private.refresh_from_db()
    assert any(phrase in private.staff_log for phrase in hidden)
    closed = score_a_closed_detector(private.release, worker, hidden, tmp_path)
    assert any(phrase in closed.staff_log for phrase in hidden)

    numbers = {n for run in (private, public, failed) for n in (run.pk, run.submission_id)} | {
        team.pk,
        closed.pk,
        private.release_id,
    }
    words = {"name": ["starter"], "suite": ["paraphrase"], "action": ["publish"], "url": ["", "submissions/run/"]}
    words |= {"test": [test], "detector": [1], "row": [0]}
    words["split"] = ["test", "reserve"]
    queries = ["", f"?entry={private.pk}&entry={public.pk}&run={private.pk}&versions=all", "?versions=all&format=json"]
    paths = {f"/{folder}/{private.submission.upload.name}" for folder in ("media", "static", "files", "static/..")}
    for address in ADDRESSES:
        holes = [
            "test" if name.startswith("uuid:") else name.rpartition(":")[2] for name in re.findall(r"<(.*?)>", address)
        ]
        for values in itertools.product(*(words.get(name, numbers) for name in holes)):
            paths.add(re.sub(r"<.*?>", "{}", address).format(*values))
    assert len(paths) > 200

    seen = {}
    for who, client in {
        "stranger": stranger,
        "other": with_token(User.objects.create(username="other")),
        "owner": with_token(user),
    }.items():
        pages = []
        for path in sorted(paths):
            for query in queries[: 1 if path.startswith(("/admin", "/accounts")) else None]:
                response = client.get(path + query)
                assert response.status_code < 500, path
                assert "default-src 'none'" in response["Content-Security-Policy"]
                pages.append(response.getvalue().decode(errors="replace"))
            if who != "owner" and not path.startswith(("/admin", "/accounts")):
                assert client.post(path).status_code < 500, path
        seen[who] = " ".join(pages)
        assert not hidden & set(re.findall(r"(?=\b((?:\w+ ){8}))", seen[who]))
        assert private.release.order_secret not in seen[who]
    secrets = [
        "secret-name",
        "secret-words",
        "secret-log",
        team.invitation,
        "secret-essay",
        "secret-file",
        "secret-test",
    ]
    secrets.append("secret-source")
    assert {who: [each in text for each in secrets] for who, text in seen.items()} == {
        "stranger": [False] * 8,
        "other": [False] * 8,
        "owner": [True] * 7 + [False],
    }
    assert user.submissions.get(name="secret-name").visibility == "private"
    assert User.objects.filter(username="other").exists()  # an empty POST deletes no account


ODD = st.one_of(
    st.text(max_size=30),
    st.sampled_from(
        ["\0", "-1", "9" * 30, "²", "٣", "1e999", "starter", "paraphrase", "d:score", "a/b", "../..", "on", "lab/x"]
    ),
)
PARAMETERS = [*BoardQuery.model_fields, "format", "entry", "metric", "run", "device"]
READ = [
    "/",
    "/compare/",
    "/submissions/",
    "/entries/1/",
    *(f"/api/v1/{p}" for p in ("leaderboard", "leaderboard/export", "compare", "releases", "submissions")),
]


@pytest.fixture
def fuzzer(user, submit_code, worker, hub, settings):
    settings.ATTEMPTS_PER_HOUR = settings.SUBMISSIONS_PER_DAY = 10**6
    submit_code(f"def score(texts): return {NOISE}")
    worker.drain()
    return with_token(user)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    path=st.sampled_from(READ),
    tail=ODD,
    query=st.dictionaries(st.sampled_from(PARAMETERS), st.lists(ODD, min_size=1, max_size=2), max_size=3),
    kind=st.sampled_from(["code", "model"]),
    fields=st.dictionaries(st.sampled_from(sorted({*CodeForm.base_fields, *ModelForm.base_fields})), ODD, max_size=3),
    file=st.tuples(
        st.sampled_from(["d.py", "d.zip", "d.whl", "-.PY", "\0.zip"]),
        st.sampled_from([b"x", b"PK\5\6" + bytes(18)]) | st.binary(),
    ),
)
def test_no_input_breaks_the_api(fuzzer, path, tail, query, kind, fields, file):
    assert fuzzer.get(path, query).status_code in (200, 400, 404, 422)
    for prefix in ("/api/v1/releases/", "/api/v1/entries/", "/api/v1/submissions/"):
        assert fuzzer.get(prefix + quote(tail, safe="")).status_code < 500
    usual = {"upload": SimpleUploadedFile(*file)} | ({"entry": "d:score"} if kind == "code" else {})
    assert fuzzer.post(f"/api/v1/submissions/{kind}", usual | fields).status_code in (200, 201, 400)
