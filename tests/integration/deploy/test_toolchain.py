"""Finding Python and Java, and the cleanup after a failed start of the local cluster."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deploy.local import java, node
from deploy.local.cluster import LocalCluster
from deploy.local.node import ClusterError, find_cause
from tests.support.servers import find_free_ports

FIND_PYTHON = Path(__file__).parents[3] / "deploy/find-python.sh"


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def write_python(path, version):
    """Writes a fake interpreter that reports `version`, and `path` as its executable."""
    prologue = f"import sys, ensurepip, venv; sys.version_info = {version}; sys.executable = '$0'"
    return write_script(path, f'exec {sys.executable} -c "{prologue}$3"')


@pytest.fixture
def find_python(tmp_path):
    """Runs the script with no interpreter on the PATH but those in tmp_path/bin."""
    (tmp_path / "bin").mkdir()
    for name in ("dirname", "cat", "tr"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    env = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path)}

    def run_script(*args):
        command = ["/bin/sh", FIND_PYTHON, *args]
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        assert bool(result.returncode) == bool(result.stderr)
        return (result.stdout + result.stderr).strip()

    return run_script


def test_the_python_of_the_version_file_is_preferred_and_required_for_a_cluster(
    find_python, tmp_path
):
    write_python(tmp_path / "bin/python3", (3, 11))
    assert "uv python install 3.14" in find_python()

    later_python = write_python(tmp_path / "bin/python3.15", (3, 15))
    assert find_python() == str(later_python)
    assert "cassandra-driver" in find_python("cluster")

    pyenv_python = write_python(tmp_path / ".pyenv/versions/3.14.2/bin/python3", (3, 14))
    assert find_python() == find_python("cluster") == str(pyenv_python)


@pytest.fixture
def install_java(tmp_path, monkeypatch):
    """Hides the installed runtimes. Each fake one runs `body` for anything but -version."""
    monkeypatch.setattr(java, "JAVA_HOME_PATTERNS", (str(tmp_path / "jvm/*"),))
    for name in [name for name in os.environ if name.startswith("JAVA_HOME")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{tmp_path / 'jvm/25/bin'}:{os.environ['PATH']}")
    jar_directory = write_script(tmp_path / "jars/jamm-0.jar", "").parent
    monkeypatch.setattr(node.Node, "download_jars", lambda self: jar_directory)
    write_script(tmp_path / "jvm/25/bin/mvn", "")

    def install_runtime(version, body):
        report_version = f"""echo 'openjdk version "{version}.0.1"' >&2"""
        script = f'case "$*" in -version) {report_version};; *StorageTool*) ;; *) {body};; esac'
        write_script(tmp_path / f"jvm/{version}/bin/java", script)

    return install_runtime


def create_cluster(tmp_path):
    ports = find_free_ports(4)
    return LocalCluster(tmp_path / "cluster", 1, ports[:2], ports[2:])


def test_without_java_17_nothing_starts_and_the_command_to_install_it_is_named(
    install_java, tmp_path
):
    install_java(25, "exit 1")
    cluster = create_cluster(tmp_path)
    with pytest.raises(ClusterError, match="apt-get install openjdk-17-jre-headless"):
        cluster.start()
    assert not any(server.log_file.exists() for server in cluster.nodes.values())


def test_a_failed_start_names_the_cause_and_stops_the_other_server(install_java, tmp_path):
    install_java(25, "for _ in $(seq 600); do sleep 0.1; done")
    install_java(17, "printf 'starting\\njava.io.IOException: no space\\n\\tat a.B\\n'; exit 1")
    cluster = create_cluster(tmp_path)
    with pytest.raises(ClusterError) as error_info:
        cluster.start()
    [line] = str(error_info.value).splitlines()
    assert line.startswith("cassandra did not start: java.io.IOException: no space")
    assert cluster.nodes["kafka"].log_file.exists() and not cluster.nodes["kafka"].get_running_pid()


def test_the_cause_is_the_innermost_exception():
    log = "ERROR startup failed\nCaused by: a.Outer: x\n\tat a.B\nCaused by: a.Inner: y\n\tat a.C\n"
    assert find_cause(log) == "a.Inner: y"
