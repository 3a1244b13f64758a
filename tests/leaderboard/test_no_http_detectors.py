"""No user's form offers or accepts an HTTP detector, so no user can make a server call an address of their choice."""

import re

from django.core.files.uploadedfile import SimpleUploadedFile

from leaderboard.submissions.models import Submission
from tests.support.vendor import Vendor


def test_no_form_takes_a_description(client, admin_client, user, release, hub, tmp_path, monkeypatch):
    secret = re.search(r"dtb_[\w-]+", client.post("/settings/", {"action": "token", "label": "laptop"}).text)[0]
    bearer = {"Authorization": f"Bearer {secret}"}
    admin_page = f"/admin/releases/release/{release.pk}/change/"
    with Vendor() as vendor:
        path = vendor.describe("gptzero", tmp_path)
        monkeypatch.setattr("evaluator.fixtures.HTTP_DESCRIPTIONS", {"gptzero": path})
        for name in ("http:gptzero", str(path)):
            assert "is not a Hub model" in client.post("/submit/", {"model": name}).text
            answer = client.post("/api/v1/submissions/model", {"model": name}, headers=bearer)
            assert "is not a Hub model" in answer.text
            page = admin_client.post(admin_page, {"action": "baselines", "baseline": [name]}, follow=True).text
            assert "0 baselines are queued" in page
        for kind, fields in {"model": {}, "code": {"entry": "gptzero:score"}}.items():
            upload = SimpleUploadedFile(path.name, path.read_bytes())
            answer = client.post(f"/api/v1/submissions/{kind}", fields | {"upload": upload}, headers=bearer)
            assert answer.status_code == 400
    assert not vendor.times
    assert not Submission.objects.exists()
    assert "gptzero" not in admin_client.get(admin_page).text.lower()
