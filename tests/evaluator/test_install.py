"""Setting up bubblewrap on a stand-in for Ubuntu 24.04. No real AppArmor file, setting or tool is touched."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from evaluator.sandbox import install

UBUNTUS = "profile bwrap /usr/bin/bwrap flags=(attach_disconnected) {\n}\n"
OPERATORS = "profile mine /usr/bin/bwrap flags=(unconfined) {\n  userns,\n}\n"


@pytest.fixture
def ubuntu(monkeypatch):
    """Its bubblewrap starts once its parser has loaded a profile. Its sudo wants a password while `password` exists."""
    with tempfile.TemporaryDirectory() as name:
        (host := Path(name).resolve()).chmod(0o755)  # root tries bubblewrap as nobody
        for folder in ("bin", "apparmor.d/disable", "extra"):
            (host / folder).mkdir(parents=True)
        programs = {
            "bwrap": f"test -e {host}/loaded",
            "apparmor_parser": f'test -L "{host}/apparmor.d/disable/${{2##*/}}" || cp "$2" {host}/loaded',
            "apt-get": f"[ \"$3\" != apparmor-profiles ] || printf '{UBUNTUS}' >{host}/extra/bwrap-userns-restrict",
            "sudo": f'if [ "$1" = -n ]; then shift; test ! -e {host}/password || exit 1; fi; exec "$@"',
        }
        for program, script in programs.items():
            (host / "bin" / program).write_text(f"#!/bin/sh\n{script}\n")
            (host / "bin" / program).chmod(0o755)
        for program in ("sh", "cp", "rm"):
            (host / "bin" / program).symlink_to(shutil.which(program))
        (host / "restriction").write_text("1\n")
        (host / "label").write_text("unconfined\n")
        (host / "apparmor.d/flatpak").write_text("# not /usr/bin/bwrap {\nprofile flatpak /usr/bin/flatpak {\n}\n")
        monkeypatch.setenv("PATH", str(host / "bin"))
        monkeypatch.setattr(install, "RESTRICTION", host / "restriction")
        monkeypatch.setattr(install, "OWN_LABEL", host / "label")
        monkeypatch.setattr(install, "PROFILES", host / "apparmor.d")
        monkeypatch.setattr(install, "PACKAGED_PROFILE", host / "extra/bwrap-userns-restrict")
        monkeypatch.setattr(install, "PROFILED_PROGRAM", host / "bin/bwrap")
        yield host


def follow(advice):
    subprocess.run(advice.partition("Allow them with: ")[2], shell=True, check=True)


@pytest.mark.parametrize("user", sorted({os.geteuid(), 1000}))
def test_the_profile_is_set_up_where_no_password_is_needed(ubuntu, monkeypatch, capsys, user):
    monkeypatch.setattr(os, "geteuid", lambda: user)
    install.install_if_allowed()
    assert (ubuntu / "loaded").read_text() == (ubuntu / "apparmor.d/bwrap-userns-restrict").read_text() == UBUNTUS
    assert ("cannot run" in capsys.readouterr().out, install.apparmor_advice()) == (False, None)


def test_otherwise_the_printed_command_sets_it_up(ubuntu, monkeypatch, capsys):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    (ubuntu / "password").touch()
    install.install_if_allowed()
    advice = install.apparmor_advice()
    assert advice in capsys.readouterr().out
    follow(advice)
    assert install.apparmor_advice() is None


@pytest.mark.parametrize("name", ["bwrap-userns-restrict", "usr.bin.bwrap"])
def test_a_profile_that_exists_is_loaded_as_it_is(ubuntu, name):
    (ubuntu / "apparmor.d" / name).write_text(OPERATORS)
    install.install_if_allowed()
    assert (ubuntu / "loaded").read_text() == (ubuntu / "apparmor.d" / name).read_text() == OPERATORS
    assert {path.name for path in (ubuntu / "apparmor.d").iterdir()} == {name, "disable", "flatpak"}


def test_a_disabled_profile_is_left_for_the_operator_to_enable(ubuntu):
    (profile := ubuntu / "apparmor.d/bwrap").write_text(OPERATORS)
    (ubuntu / "apparmor.d/disable/bwrap").symlink_to(profile)
    install.install_if_allowed()
    assert not (ubuntu / "loaded").exists()
    follow(install.apparmor_advice())
    assert install.apparmor_advice() is None


@pytest.mark.parametrize(("file", "text"), [("restriction", "0\n"), ("label", "docker-default (enforce)\n")])
def test_apparmor_is_not_blamed_where_the_restriction_does_not_apply(ubuntu, capsys, file, text):
    (ubuntu / file).write_text(text)
    install.install_if_allowed()
    assert (install.apparmor_advice(), capsys.readouterr().out) == (None, "")
