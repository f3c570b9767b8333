"""ChildProcess, with tasks from a module that each test writes."""

import pytest

from crawlsight.common.errors import CrawlsightError
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.launcher.child_process import ChildProcess
from tests.support.cli import wait_until

TASKS_MODULE = """
import sys

from crawlsight.common.errors import CrawlsightError


def write_name(deployment, lock, file_name):
    with lock:
        (deployment.data_directory.path / file_name).write_text(deployment.connections.name)


def wait_for_parent(deployment, lock):
    with lock:
        sys.stdin.read()


def raise_error(deployment, lock):
    raise CrawlsightError("the disk is full")
"""


@pytest.fixture
def deployment(tmp_path, monkeypatch):
    (tmp_path / "tasks.py").write_text(TASKS_MODULE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    return Deployment(DataDirectory(tmp_path / "data"), ConnectionSettings(name="intranet"))


def test_task_receives_the_deployment_and_its_arguments(deployment):
    child = ChildProcess(deployment, "tasks:write_name", "name.txt")
    wait_until(lambda: not child.is_running())
    assert (deployment.data_directory.path / "name.txt").read_text() == "intranet"


def test_task_is_skipped_without_an_error_while_another_child_has_the_lock(deployment):
    lock_owner = ChildProcess(deployment, "tasks:wait_for_parent", is_detached=True)
    wait_until(deployment.data_directory.is_locked)
    child = ChildProcess(deployment, "tasks:write_name", "name.txt")
    wait_until(lambda: not child.is_running())
    assert not (deployment.data_directory.path / "name.txt").exists()

    assert lock_owner.is_running()
    lock_owner.close()
    assert not deployment.data_directory.is_locked()


def test_error_of_the_task_is_raised_in_the_parent(deployment):
    child = ChildProcess(deployment, "tasks:raise_error")
    child.close()
    with pytest.raises(CrawlsightError, match=r"^the disk is full$"):
        child.is_running()
