"""System programs and data that some tests need. In CI, none may be missing."""

import os
import shutil
from pathlib import Path

import pytest


def require_prerequisite(is_available, description):
    if is_available:
        return
    message = f"missing prerequisite: {description}"
    if os.environ.get("CI") == "true":
        pytest.fail(message)
    pytest.skip(message)


def require_programs(*names):
    for name in names:
        require_prerequisite(shutil.which(name), f"the program {name}")


def get_conformance_path(name):
    """Returns the path of external test data, which is not part of this repository."""
    directory = os.environ.get("CONFORMANCE_DIR")
    if not directory:
        pytest.skip("CONFORMANCE_DIR is not set to the directory of the external test data")
    return Path(directory, name)


# Marks the cluster case of an `any_cli` test as thorough, where other tests cover that code path.
thorough_on_cluster = pytest.mark.parametrize(
    "any_cli",
    ["cli", pytest.param("cluster_cli", marks=pytest.mark.thorough)],
    ids=["embedded", "cluster"],
    indirect=True,
)
