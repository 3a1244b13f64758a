"""Accounts behind a real nginx, with a real SMTP server that is down at first."""

import re
import ssl
import subprocess
from pathlib import Path

import httpx2
import pytest
from aiosmtpd.smtp import AuthResult

from tests.support import needs
from tests.support.services import Nginx, Smtp, free_port, wait_for, wait_until_healthy
from tests.support.site import Site

pytestmark = pytest.mark.slow

DOCUMENTED = re.search(r"```nginx\n(.*?)```", (Path(__file__).parents[2] / "docs/hosting.md").read_text(), re.S)[1]
BARE = re.sub(r"(proxy_set_header|client_max_body_size) .*", "", DOCUMENTED)
MAIL_PASSWORD = "s/e#c?r@e:t"


@pytest.fixture
def certificate(tmp_path):
    chain, key = tmp_path / "fullchain.pem", tmp_path / "privkey.pem"
    command = [needs.program("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=localhost"]
    command += ["-addext", "subjectAltName=DNS:localhost", "-out", chain, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return chain, key


def post(browser, address, **fields):
    """Fill in the form at an address, as a browser would."""
    page = browser.get(address)
    fields["csrfmiddlewaretoken"] = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
    origin = str(browser.base_url).rstrip("/")
    return browser.post(page.url, data=fields, headers={"Origin": origin}).raise_for_status()


def test_sign_up_verification_and_a_reset(tmp_path, certificate):
    secure, plain, inner = free_port(), free_port(), f"127.0.0.1:{free_port()}"
    url = f"https://localhost:{secure}"
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(*certificate)
    smtp = Smtp(
        tls_context=tls,
        auth_required=True,
        authenticator=lambda *session: AuthResult(success=session[-1].password == MAIL_PASSWORD.encode()),
    )
    mail_url = f"smtp://board:{MAIL_PASSWORD}@localhost:{smtp.port}"
    site = Site(tmp_path, DETECTBOARD_URL=url, DETECTBOARD_MAIL_URL=mail_url, SSL_CERT_FILE=str(certificate[0]))
    site.run("setup", "--empty")
    trust = ssl.create_default_context(cafile=certificate[0])
    browser = httpx2.Client(base_url=url, verify=trust, follow_redirects=True, timeout=60, trust_env=False)

    def nginx(block):
        block = block.replace("listen 80", f"listen 127.0.0.1:{plain}").replace("/etc/ssl/board", str(tmp_path))
        return Nginx(tmp_path, block.replace("127.0.0.1:8000", inner).replace("n 443", f"n 127.0.0.1:{secure}"))

    def link_in_next_message():
        message = wait_for(lambda: smtp.received and smtp.received.pop())
        assert message["Subject"].startswith(f"[localhost:{secure}]")
        assert "127.0.0.1" not in message.get_content()
        return re.search(rf"{url}/\S+", message.get_content())[0]

    def failed_once():
        return "could not be sent" in (tmp_path / "reconciler.log").read_text()

    with site.running("web", "--bind", inner, "--processes", "1"), site.running("reconciler"):
        with nginx(BARE):
            wait_until_healthy(browser)
            password = dict.fromkeys(["password1", "password2"], "a long passphrase")
            post(browser, "/accounts/signup/", username="new", email="new@example.org", **password)
            wait_for(failed_once)
            with smtp:
                post(browser, link_in_next_message())
                post(browser, "/accounts/password/reset/", email="new@example.org")
                post(browser, link_in_next_message(), **dict.fromkeys(password, "another passphrase"))
            page = post(browser, "/accounts/login/", login="new", password="another passphrase")
            assert page.url == f"{url}/submissions/"
            assert f"{url}/teams/join/" in post(browser, "/settings/", action="team", name="Lab").text
        with nginx(DOCUMENTED):
            assert browser.get(f"http://localhost:{plain}/settings/").url == f"{url}/settings/"
            upload = browser.post("/api/v1/submissions/code", content=bytes(2 * 10**7))
            assert "upload is larger" in upload.json()["detail"]  # the site's answer to a stranger, and not nginx's
    assert MAIL_PASSWORD not in (tmp_path / "reconciler.log").read_text()
