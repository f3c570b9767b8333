"""The CPU time and memory of a process and its descendants, read from Linux's /proc."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Raised when a process exits while its files are being read.
_PROCESS_EXITED_ERRORS = (FileNotFoundError, ProcessLookupError)
# Indexes into the fields of /proc/PID/stat that follow the command name.
_PARENT_PID_FIELD = 1
_CPU_TICK_FIELDS = slice(11, 15)


class MemoryUsage(NamedTuple):
    """Bytes of PSS, which counts a shared page once over all processes."""

    total: int = 0
    # Excludes mapped files, which the kernel can evict.
    anonymous: int = 0


def _read_process_tree(root_pid: int) -> dict[int, list[str]]:
    """Maps `root_pid` and each descendant to the `stat` fields that follow its command name."""
    stat_fields = {}
    child_pids = defaultdict(list)
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with suppress(*_PROCESS_EXITED_ERRORS):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            stat_fields[pid] = fields
            child_pids[int(fields[_PARENT_PID_FIELD])].append(pid)
    tree_pids = [root_pid] if root_pid in stat_fields else []
    for pid in tree_pids:
        tree_pids.extend(child_pids[pid])
    return {pid: stat_fields[pid] for pid in tree_pids}


def get_cpu_seconds(pid: int) -> float:
    """Includes running and exited children, such as an indexer's converter."""
    processes = _read_process_tree(pid).values()
    ticks = sum(int(field) for fields in processes for field in fields[_CPU_TICK_FIELDS])
    return ticks / os.sysconf("SC_CLK_TCK")


def get_memory_usage(pid: int) -> MemoryUsage:
    sizes: dict[str, int] = defaultdict(int)
    for tree_pid in _read_process_tree(pid):
        with suppress(*_PROCESS_EXITED_ERRORS):
            for line in Path(f"/proc/{tree_pid}/smaps_rollup").read_text().splitlines()[1:]:
                name, kilobytes, _ = line.split()
                sizes[name] += int(kilobytes) * 1024
    return MemoryUsage(sizes["Pss:"], sizes["Pss_Anon:"])


def sum_file_sizes(directory: Path, pattern: str) -> int:
    return sum(path.stat().st_size for path in directory.glob(pattern) if path.is_file())
