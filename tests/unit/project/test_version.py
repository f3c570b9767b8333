"""`crawlsight --version`."""

import tomllib
from pathlib import Path

import pytest

from crawlsight.cli import arguments


def test_the_version_option_prints_the_project_version(capsys):
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    with pytest.raises(SystemExit) as exit_info:
        arguments.parse_arguments(["--version"])
    assert exit_info.value.code == 0
    assert capsys.readouterr().out == f"crawlsight {project['version']}\n"
