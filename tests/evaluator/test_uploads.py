import stat
import zipfile

import pytest

from evaluator.errors import Failure, InputError, Reason
from evaluator.packages import requirements
from evaluator.packages.code import pin_code
from evaluator.packages.uploads import contents, import_root
from tests.support.code import write_module, write_wheel, write_zip


@pytest.mark.parametrize(
    ("files", "module", "root"),
    [
        (["run.py"], "run", ""),
        (["project-main/run.py", "project-main/tests/run.py"], "run", "project-main"),
        (["project/src/pkg/__init__.py", "project/src/pkg/core.py"], "pkg.core", "project/src"),
        (["pkg/__init__.py"], "pkg", ""),
    ],
)
def test_the_module_is_found_inside_wrapping_folders(files, module, root):
    assert import_root(files, module) == root


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"other.py": ""}, "no module called run in the code, which holds: other.py"),
        ({"a/run.py": "", "b/run.py": ""}, "Both a and b"),
        ({"run.py": "", "../out.py": ""}, "points outside the archive"),
        ({"run.py": "", "..\\out.py": ""}, "points outside the archive"),
        ({"run.py": "", "/out.py": ""}, "points outside the archive"),
        ({"run.py": "0" * 20_000_000}, "more than 200 times its size"),
        ({f"{number}.py": "" for number in range(5001)}, "more than 5,000 files"),
    ],
)
def test_unusable_archives_name_the_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        pin_code(write_zip(tmp_path / "code.zip", files), "run:score")


def test_a_link_in_an_archive_is_refused(tmp_path):
    link = zipfile.ZipInfo("run.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
        archive.writestr(link, "elsewhere.py")
    with pytest.raises(InputError, match="is a link"):
        pin_code(tmp_path / "code.zip", "run:score")


@pytest.mark.parametrize(("name", "message"), [("code.zip", "not a readable zip"), ("code.tar", "not a .py file")])
def test_other_files_are_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        pin_code(write_module(tmp_path, "text", name), "run:score")


@pytest.mark.parametrize(
    "line",
    [
        "-e .",
        "--no-binary :all:",
        "./local",
        "a @ file:///tmp/a",
        "git+file:///tmp/a",
        "a.tar.gz",
        "a-1-py3-none-any.whl",
    ],
)
def test_a_requirement_is_only_a_name_and_versions(tmp_path, line):
    with pytest.raises(InputError, match="is not a requirement"):
        requirements.parse_requirements([line])


def test_a_wheels_own_requirements_count_and_meet_the_same_rule(tmp_path):
    wheel = write_wheel(tmp_path, "good", {"run.py": ""}, ["helper>=1", "pytest; extra == 'test'"])
    assert pin_code(wheel, "run:score", requirements=["# none", ""]).requirements == ["helper>=1"]
    with pytest.raises(InputError, match="is not a requirement"):
        pin_code(write_wheel(tmp_path, "bad", {"run.py": ""}, ["helper @ file:///tmp/helper"]), "run:score")


def test_what_is_already_installed_is_not_fetched_again(package_index):
    write_wheel(package_index, "helper", {"helper.py": ""}, ["numpy", "deeper"])
    write_wheel(package_index, "deeper", {"deeper.py": ""})
    assert requirements.resolve(["helper", "torch"]) == ["deeper==1.0", "helper==1.0"]


def test_nothing_of_a_requirement_runs_outside_the_sandbox(package_index, tmp_path):
    marker = tmp_path / "ran"
    touch = f"import pathlib; pathlib.Path({str(marker)!r}).touch()\n"
    write_zip(package_index / "sourceonly-1.0.zip", {"sourceonly-1.0/setup.py": touch})
    write_wheel(package_index, "eager", {"eager.py": touch, "eager.pth": touch, "sitecustomize.py": touch})
    with pytest.raises(Failure, match="sourceonly") as raised:
        requirements.resolve(["sourceonly"])
    requirements.install(requirements.resolve(["eager"]), tmp_path / "packages")
    assert raised.value.reason is Reason.REQUIREMENTS
    assert (tmp_path / "packages/eager.py").exists()
    assert not marker.exists()


def test_a_name_is_read_as_macos_meant_it(tmp_path):
    path = write_zip(tmp_path / "code.zip", {"de__tecteur.py": ""})
    path.write_bytes(path.read_bytes().replace(b"de__t", "de\u0301t".encode()))  # in UTF-8, without the flag for it
    assert contents(path) == ["détecteur.py"]
