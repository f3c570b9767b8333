"""Finds an installed Java runtime of a version that a server supports."""

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache

# Where Linux packages, macOS installers, Homebrew and SDKMAN put a runtime.
JAVA_HOME_PATTERNS = (
    "/usr/lib/jvm/*",
    "/usr/lib64/jvm/*",
    "/Library/Java/JavaVirtualMachines/*/Contents/Home",
    "/opt/homebrew/opt/openjdk*",
    "/usr/local/opt/openjdk*",
    "~/.sdkman/candidates/java/*",
)


def find_java(versions: range) -> str | None:
    """Returns the default `java` if its major version is in `versions`, or else another one."""
    return next((java for java in _list_executables() if _get_version(java) in versions), None)


def _list_executables() -> Iterator[str]:
    default_java = shutil.which("java")
    if default_java:
        yield default_java
    # JAVA_HOME, and variables such as JAVA_HOME_17_X64 that name a runtime elsewhere.
    java_homes = [path for name, path in os.environ.items() if name.startswith("JAVA_HOME")]
    for pattern in JAVA_HOME_PATTERNS:
        java_homes += sorted(glob.glob(os.path.expanduser(pattern)))
    for java_home in java_homes:
        java = shutil.which(os.path.join(java_home, "bin", "java"))
        if java:
            yield java


@cache
def _get_version(java: str) -> int:
    """Returns 0 for a program that reports none, such as the placeholder on macOS."""
    output = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    match = re.search(r'version "(\d+)', output)
    return int(match[1]) if match else 0
