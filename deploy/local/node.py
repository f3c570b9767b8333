"""One server as a detached JVM process, which is identified by its directory."""

import fcntl
import hashlib
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import ClassVar

from .java import find_java

RESOURCE_DIRECTORY = Path(__file__).resolve().parent
JAR_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "crawlsight" / "jars"
START_TIMEOUT_SECONDS = 180
STOP_TIMEOUT_SECONDS = 30


class ClusterError(Exception):
    pass


def run_command(command: list[str]) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise ClusterError(f"{command[0]} failed: {find_cause(result.stdout + result.stderr)}")


def find_cause(output: str) -> str:
    """Returns the one line of a Java program's output that best explains its failure."""
    root_causes = re.findall(r"^Caused by: (.+)", output, re.MULTILINE)
    errors = re.findall(r"^.*(?:Exception|Error|ERROR)\b.*", output, re.MULTILINE)
    candidates = root_causes[-1:] or errors or output.strip().splitlines()[-1:]
    return " ".join(candidates[0].split())[:300] if candidates else "no output"


@dataclass(frozen=True)
class Node(ABC):
    # Also the name of the subdirectory of RESOURCE_DIRECTORY with the pom and the templates.
    server: ClassVar[str]
    ready_line: ClassVar[str]
    java_versions: ClassVar[range]
    # Completes the sentence "kafka needs ...".
    java_requirement: ClassVar[str]

    directory: Path
    host: str
    port: int
    peer_port: int

    @abstractmethod
    def prepare_command(self) -> list[str]:
        """Writes the configuration to `directory`. Returns a command line with that path in it."""

    @property
    def name(self) -> str:
        return self.directory.name

    @property
    def log_file(self) -> Path:
        return self.directory / "server.log"

    @property
    def _pid_file(self) -> Path:
        return self.directory / "pid"

    def build_java_command(self) -> list[str]:
        java = find_java(self.java_versions)
        if not java:
            raise ClusterError(f"{self.server} needs {self.java_requirement}")
        return [java, f"@{RESOURCE_DIRECTORY / 'quick-start.options'}"]

    def get_running_pid(self) -> int | None:
        """Process ids are reused, so the command line must also contain `directory`."""
        if not self._pid_file.exists():
            return None
        pid = self._pid_file.read_text().strip()
        listing = subprocess.run(["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True)
        return int(pid) if os.fsencode(self.directory) in listing.stdout else None

    def write_config(self, *template_names: str, **values: object) -> Path:
        """Concatenates the templates into a file that is named after the first.

        Their placeholders are the keys of `values` and this node's fields.
        """
        template_directory = RESOURCE_DIRECTORY / self.server
        template = "\n".join((template_directory / name).read_text() for name in template_names)
        config_file = self.directory / template_names[0]
        config_file.touch(mode=0o600)
        config_file.write_text(Template(template).substitute(vars(self) | values))
        return config_file

    def download_jars(self) -> Path:
        """Returns a cached directory per server and pom: the servers' library versions conflict."""
        pom = RESOURCE_DIRECTORY / self.server / "pom.xml"
        pom_hash = hashlib.sha256(pom.read_bytes()).hexdigest()[:12]
        jar_directory = JAR_CACHE / f"{self.server}-{pom_hash}"
        JAR_CACHE.mkdir(parents=True, exist_ok=True)
        # Concurrent runs of Maven can corrupt its local repository, even for different poms.
        with (JAR_CACHE / "lock").open("ab") as lock:
            if not jar_directory.exists():
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not jar_directory.exists():
                print(f"Downloading {self.server} with Maven (once)", flush=True)
                partial_directory = jar_directory.with_suffix(".partial")
                command = ["mvn", "-q", "-B", "-f", str(pom), "dependency:copy-dependencies"]
                options = ["-DincludeScope=runtime", f"-DoutputDirectory={partial_directory}"]
                run_command([*command, *options])
                partial_directory.rename(jar_directory)
        return jar_directory

    def is_listening(self, port: int) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((self.host, port)) == 0

    def is_ready(self, log: str) -> bool:
        return self.ready_line in log and self.is_listening(self.port)

    def check_prerequisites(self) -> None:
        self.build_java_command()
        for program, package in {"mvn": "maven", "ps": "procps"}.items():
            if not shutil.which(program):
                raise ClusterError(f"{program} is not on the PATH: run 'apt-get install {package}'")
        for port in (self.port, self.peer_port):
            if self.is_listening(port):
                raise ClusterError(f"{self.name} needs {self.host}:{port}, which is in use")

    def spawn_process(self) -> None:
        """Does not wait for readiness, which can depend on the other nodes."""
        self.directory.mkdir(parents=True, exist_ok=True)
        command = self.prepare_command()
        if self.log_file.exists():
            self.log_file.replace(self.directory / "previous.log")
        with self.log_file.open("wb") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        self._pid_file.write_text(str(process.pid))

    def has_started(self) -> bool:
        """Raises ClusterError if the process has exited."""
        is_running = self.get_running_pid() is not None
        log = self.log_file.read_text(errors="replace")
        if not is_running:
            cause = find_cause(log)
            raise ClusterError(f"{self.name} did not start: {cause} (see {self.log_file})")
        return self.is_ready(log)

    def start(self) -> None:
        start_nodes([self])

    def stop(self) -> None:
        self._terminate_process(signal.SIGTERM)

    def kill(self) -> None:
        self._terminate_process(signal.SIGKILL)

    def restart(self) -> None:
        """Keeps the node's data, whether it was running, stopped or killed."""
        self.stop()
        self.start()

    def _terminate_process(self, first_signal: signal.Signals) -> None:
        """Sends `first_signal`, and SIGKILL after STOP_TIMEOUT_SECONDS."""
        pid = self.get_running_pid()
        if pid is None:
            return
        with suppress(ProcessLookupError):
            os.kill(pid, first_signal)
            deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
            while self.get_running_pid():
                if time.monotonic() > deadline:
                    os.kill(pid, signal.SIGKILL)
                time.sleep(0.05)
        # An exiting process loses its command line before it closes its sockets.
        deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
        while self.is_listening(self.port) and time.monotonic() < deadline:
            time.sleep(0.05)
        with suppress(ChildProcessError):  # It is a child only if this process started it.
            os.waitpid(pid, 0)
        self._pid_file.unlink()


def start_nodes(nodes: Collection[Node], is_joined: Callable[[], bool] = lambda: True) -> None:
    """Starts the nodes that are not running, and waits until all are ready and `is_joined`.

    On any failure or interrupt, it kills the nodes that it started.
    """
    stopped_nodes = [node for node in nodes if not node.get_running_pid()]
    for node in stopped_nodes:
        node.check_prerequisites()
    try:
        with ThreadPoolExecutor(len(nodes)) as executor:
            list(executor.map(Node.spawn_process, stopped_nodes))
        _wait_until_ready(nodes, is_joined)
    except BaseException:
        for node in stopped_nodes:
            node.kill()
        raise


def _wait_until_ready(nodes: Collection[Node], is_joined: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while True:
        starting_nodes = [node for node in nodes if not node.has_started()]
        if not starting_nodes and is_joined():
            return
        if time.monotonic() > deadline:
            node = (starting_nodes or list(nodes))[0]
            problem = "was not ready" if starting_nodes else "did not find the other nodes"
            raise ClusterError(
                f"{node.name} {problem} in {START_TIMEOUT_SECONDS} s (see {node.log_file})"
            )
        time.sleep(0.2)
