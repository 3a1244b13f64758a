import http.server
import threading
import zipfile
from contextlib import suppress

import pytest

from evaluator.errors import Failure, Reason
from evaluator.packages import requirements
from tests.support.code import write_wheel


@pytest.fixture
def endless_index(monkeypatch, tmp_path):
    """An index whose one wheel is 100 GB. Yields a list that gets an item for each megabyte sent."""
    sent = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(10**11))
            self.send_header("Cache-Control", "max-age=3600")
            self.end_headers()
            with suppress(OSError):
                while len(sent) < 500:
                    sent.append(self.wfile.write(bytes(10**6)))
                    threading.Event().wait(0.01)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        link = f'<a href="http://127.0.0.1:{server.server_port}/huge-1.0-py3-none-any.whl">huge</a>'
        (page := tmp_path / "links.html").write_text(link)
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("PIP_FIND_LINKS", str(page))
        monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.1")
        monkeypatch.setenv("PIP_CACHE_DIR", str(tmp_path / "cache"))
        yield sent
        server.shutdown()


@pytest.mark.parametrize("step", ["resolve", "install"])
def test_a_download_is_stopped_at_the_limit_and_leaves_nothing(endless_index, monkeypatch, tmp_path, step):
    monkeypatch.setattr(requirements, "MAX_DOWNLOAD_BYTES", 10**7)
    with pytest.raises(Failure, match=r"limit of 0\.01 GB to download") as raised:
        requirements.resolve(["huge"]) if step == "resolve" else requirements.install(["huge==1.0"], tmp_path / "into")
    assert (raised.value.reason, len(endless_index) < 500) == (Reason.REQUIREMENTS, True)
    assert [path.name for path in tmp_path.iterdir()] == ["links.html"]


def test_small_wheels_that_together_unpack_to_gigabytes_are_not_unpacked(package_index, tmp_path):
    for name in ("first", "second"):
        with zipfile.ZipFile(write_wheel(package_index, name, {}), "a") as wheel:
            wheel.writestr("zeros", "")
            wheel.getinfo("zeros").file_size = 11 * 10**8
    with pytest.raises(Failure, match=r"second-1\.0.* limit of 2 GB and 100,000 files") as raised:
        requirements.install(["first==1.0", "second==1.0"], tmp_path / "into")
    assert (raised.value.reason.platform, list(tmp_path.iterdir())) == (False, [package_index])
