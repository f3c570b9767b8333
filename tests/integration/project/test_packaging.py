"""Installation by make, from a wheel and from git, each from a copy of the source tree."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.support import documents
from tests.support.prerequisites import require_programs
from tests.support.site import MockResponse, build_page

ROOT = Path(__file__).parents[3]


def run_command(*command, cwd):
    # Variables given to the `make` that runs the tests would otherwise reach this one.
    env = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "ARGS")}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def clone(tmp_path):
    require_programs("git", "make")
    for name in run_command("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            target = tmp_path / "clone" / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target, follow_symlinks=False)
    return tmp_path / "clone"


@pytest.fixture
def site(serve_site):
    pdf = MockResponse(documents.build_pdf("portable"), content_type="application/pdf")
    return serve_site({"/a.pdf": pdf, "/?a=$(x)&b=';": build_page("front", "/a.pdf")})


def test_every_package_is_listed():
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    expected_packages = {"crawlsight.schemas"}
    for file in ROOT.glob("services/**/*.py"):
        subpackages = file.parent.relative_to(ROOT / "services").parts
        expected_packages.add(".".join(["crawlsight", *subpackages]))
    assert set(pyproject["tool"]["setuptools"]["packages"]) == expected_packages


def test_installs_by_make_from_a_wheel_and_from_git_can_crawl(clone, site, tmp_path):
    url = site / "?a=$(x)&b=';"
    site.routes["/?a=$(x)&b=%27;"] = site.routes["/?a=$(x)&b=';"]
    output = run_command("make", "crawl", f"URL={url}", cwd=clone)
    assert "2 indexed" in output and ".venv/bin/crawlsight console" in output

    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for git_arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "copy"]):
        run_command("git", *git_arguments, cwd=clone)
    run_command(sys.executable, "-m", "build", "--wheel", cwd=clone)
    wheel = next(clone.glob("dist/*.whl"))
    wheel_members = zipfile.ZipFile(wheel).namelist()
    assets = (
        "console/templates/why.html",
        "console/static/console.css",
        "schemas/tables.cql",
    )
    assert {f"crawlsight/{name}" for name in assets} <= set(wheel_members)
    bin_directory = clone / ".venv/bin"
    for index, source in enumerate([wheel, f"git+{clone.as_uri()}"]):
        run_command(
            bin_directory / "pip", "install", "--force-reinstall", "--no-deps", source, cwd=tmp_path
        )
        module_repr = run_command(
            bin_directory / "python", "-c", "import crawlsight; print(crawlsight)", cwd=tmp_path
        )
        assert "site-packages" in module_repr
        output = run_command(
            bin_directory / "crawlsight", "crawl", url, "--data", f"d{index}", cwd=tmp_path
        )
        assert "2 indexed" in output


def test_a_later_python_installs_without_the_driver_and_crawls_embedded(clone, site, tmp_path):
    require_programs("python3.15")
    run_command("python3.15", "-m", "venv", "later", cwd=tmp_path)
    bin_directory = tmp_path / "later/bin"
    options = "--no-compile", "--only-binary", ":all:", "--constraint", "constraints.txt"
    run_command(bin_directory / "pip", "install", *options, ".", cwd=clone)
    # A malformed line must not hide the headers after it.
    headers = [("X-Broken", "a\r\nno colon here"), ("Location", "/a.pdf")]
    site.routes["/"] = MockResponse(status=302, headers=headers)
    assert "1 indexed" in run_command(
        bin_directory / "crawlsight", "crawl", site / "", cwd=tmp_path
    )

    address, _, port = site.host.partition(":")
    (tmp_path / "crawlsight.toml").write_text(
        f'[kafka]\nbootstrap_servers = ["{site.host}"]\n'
        f'[cassandra]\ncontact_points = ["{address}"]\nport = {port}'
    )
    result = subprocess.run(
        [bin_directory / "crawlsight", "apply"], cwd=tmp_path, capture_output=True
    )
    [line] = result.stderr.decode().splitlines()
    assert result.returncode == 2 and "with Python 3.14" in line
