"""Settings as an operator writes them."""

import shutil
import subprocess
from pathlib import Path

import pytest

from leaderboard import environment
from tests.support.site import Site

PASSWORDS = ["a/b", "12/b", "a#b", "a?b", "a@b", "a:b", "[a]", 'a b$c"', "100%"]


@pytest.mark.parametrize(("written", "meant"), [*zip(PASSWORDS, PASSWORDS, strict=True), ("a%2Fb%25", "a/b%")])
def test_a_mail_password_is_taken_as_written(monkeypatch, written, meant):
    monkeypatch.setenv("DETECTBOARD_MAIL_URL", f"smtps://me@example.org:{written}@mail.example.org/")
    assert environment.mail_server() == ("mail.example.org", 465, "me@example.org", meant, True)


def test_configure_keeps_a_mail_password_whole(tmp_path, monkeypatch):
    password = "/#?@:$HOME \\'\""
    configure = shutil.copy(Path(__file__).parents[2] / "docker/configure", tmp_path)
    assert subprocess.run([configure, "board.example.org", "smtp://host"], capture_output=True).returncode == 1
    subprocess.run([configure, "https://board.example.org", f"smtp://me:{password}@host:25"], check=True)
    name, before, value, after = (tmp_path / ".env").read_text().splitlines()[1].replace("='", "''").split("'")
    monkeypatch.setenv(name, before + value + after)
    assert ("\\" in value, environment.mail_server()) == (False, ("host", 25, "me", password, False))


@pytest.mark.parametrize(
    ("written", "origin"),
    [("HTTPS://Board.Example.org:443/", "https://board.example.org"), ("http://[::1]:8080", "http://[::1]:8080")],
)
def test_the_public_address_is_spelled_as_a_browser_spells_it(monkeypatch, written, origin):
    monkeypatch.setenv("DETECTBOARD_URL", written)
    assert environment.public_url() == origin


@pytest.mark.parametrize(
    ("name", "read", "value"),
    [
        ("DETECTBOARD_URL", environment.public_url, "board.example.org"),
        ("DETECTBOARD_URL", environment.public_url, "https://example.org/board"),
        ("DETECTBOARD_URL", environment.public_url, "https://me:hunter2@example.org"),
        ("DETECTBOARD_MAIL_URL", environment.mail_server, "me:hunter2@host"),
        ("DETECTBOARD_MAIL_URL", environment.mail_server, "smtp://me:hunter2"),
        ("DETECTBOARD_MAIL_URL", environment.mail_server, "smtp://me:hunter2é@host"),
        ("DATABASE_URL", environment.database, "postgresql://me:hunter2/x@host/name"),
        ("DATABASE_URL", environment.database, "postgresql://me:12/hunter2@host/name"),
        ("DATABASE_URL", environment.database, "hunter2://host/name"),
        ("CELERY_BROKER_URL", environment.broker_url, "redis://:hunter2#x@host/0"),
        ("COUNT", lambda: environment.number("COUNT", int, 1), "1.5"),
        ("COUNT", lambda: environment.number("COUNT", float, 1), "nan"),
        ("COUNT", lambda: environment.number("COUNT", int, 1, allow_zero=False), "0"),
    ],
)
def test_a_malformed_setting_is_named_without_its_password(monkeypatch, name, read, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(environment.InputError, match=name) as raised:
        read()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("command", [["serve", "--port", "0"], ["web"]])
def test_a_command_reports_it_in_one_line(tmp_path, command):
    site = Site(tmp_path, DETECTBOARD_UPLOAD_MB="200MB")
    done = subprocess.run([site.command, *command], env=site.environment, capture_output=True, text=True, timeout=60)
    assert done.stderr == "Error: DETECTBOARD_UPLOAD_MB must be a number of 0 or more, not '200MB'.\n"
