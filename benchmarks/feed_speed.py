"""Times feed ingestion through the command line and the API, and a search that checks ACLs."""

import argparse
import random
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import requests

from .timing import CRAWLSIGHT

_WORDS = [f"w{number:x}" for number in range(20_000)]
_BYTES_PER_WORD = 6
_PARENT_ACL_COUNT = 100


def write_feed(path: Path, record_count: int, megabytes: int) -> None:
    """Every second record is secured: it inherits the ACL of its parent directory."""
    rng = random.Random(1)
    words_per_record = megabytes * 1_000_000 // record_count // _BYTES_PER_WORD
    with path.open("w") as feed:
        feed.write("<gsafeed><header><datasource>bench</datasource><feedtype>full</feedtype>")
        feed.write("</header><group>\n")
        for index in range(_PARENT_ACL_COUNT):
            feed.write(f'<acl url="smb://files/{index}/" inheritance-type="child-overrides">')
            feed.write(f'<principal scope="group" access="permit">g{index}</principal></acl>\n')
        for number in range(record_count):
            parent_url = f"smb://files/{number // 2 % _PARENT_ACL_COUNT}/"
            acl = f'<acl inherit-from="{parent_url}"/>' if number % 2 else ""
            text = " ".join(rng.choices(_WORDS, k=words_per_record))
            feed.write(f'<record url="{parent_url}{number}.txt" mimetype="text/plain">{acl}')
            feed.write(f'<metadata><meta name="number" content="{number}"/></metadata>')
            feed.write(f"<content>common {text}</content></record>\n")
        feed.write("</group></gsafeed>\n")


def parse_console_url(line: str) -> str:
    """Returns the URL in the first `line` that `crawlsight serve` prints."""
    return next(word for word in line.split() if word.startswith("http://"))


def _start_command(data_directory: Path, *arguments: str) -> subprocess.Popen[str]:
    command = [*CRAWLSIGHT, "--data", str(data_directory), *arguments]
    return subprocess.Popen(command, cwd=data_directory.parent, stdout=subprocess.PIPE, text=True)


def _read_peak_memory(pid: int) -> dict[int, int]:
    """Maps `pid` and each of its descendants to its peak resident size in kB."""
    peak_kilobytes = {}
    # A process can exit while its files are being read.
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{pid}/status").read_text()
        peak_kilobytes[pid] = int(status.partition("VmHWM:")[2].split()[0])
        for children_file in Path(f"/proc/{pid}/task").glob("*/children"):
            for child_pid in children_file.read_text().split():
                peak_kilobytes |= _read_peak_memory(int(child_pid))
    return peak_kilobytes


def _measure_command(data_directory: Path, *arguments: str) -> tuple[float, dict[int, int]]:
    """Returns the duration in seconds, and each process's peak memory in kB."""
    started_at = time.monotonic()
    process = _start_command(data_directory, *arguments)
    peak_kilobytes: dict[int, int] = {}
    while process.poll() is None:
        peak_kilobytes |= _read_peak_memory(process.pid)
        time.sleep(0.02 if time.monotonic() < started_at + 2 else 0.25)
    assert process.returncode == 0
    return time.monotonic() - started_at, peak_kilobytes


def _time_feed_command(data_directory: Path, feed_file: Path) -> None:
    seconds, peak_kilobytes = _measure_command(data_directory, "feed", str(feed_file))
    command_megabytes, *service_megabytes = (size / 1000 for size in peak_kilobytes.values())
    print(f"feed, until searchable: {seconds:.1f} s, {command_megabytes:.0f} MB")
    print("  its services: " + ", ".join(f"{size:.0f}" for size in service_megabytes) + " MB")
    for identity in [], ["--group", "g7"], ["--user", "nobody"]:
        seconds, _ = _measure_command(data_directory, "search", "common", *identity)
        print(f"search {' '.join(identity)}: {seconds:.2f} s")


def _time_feed_post(data_directory: Path, feed_file: Path) -> None:
    server = _start_command(data_directory, "serve", "--listen", "127.0.0.1:0")
    try:
        assert server.stdout
        console_url = parse_console_url(server.stdout.readline())
        token = server.stdout.readline().strip().partition("token=")[2]
        headers = {"Content-Type": "application/xml", "Authorization": f"Bearer {token}"}
        started_at = time.monotonic()
        with feed_file.open("rb") as feed:
            response = requests.post(f"{console_url}xmlfeed", feed, headers=headers, timeout=3600)
        seconds = time.monotonic() - started_at
        peak_megabytes = max(_read_peak_memory(server.pid).values()) / 1000
        print(f"POST, until {response.text}: {seconds:.1f} s, {peak_megabytes:.0f} MB")
    finally:
        server.terminate()
        server.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--megabytes", type=int, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        feed_file = Path(directory, "feed.xml")
        write_feed(feed_file, args.records, args.megabytes)
        print(f"{args.records:,} records, {feed_file.stat().st_size / 1e6:,.0f} MB")
        _time_feed_command(Path(directory, "by-command"), feed_file)
        _time_feed_post(Path(directory, "by-post"), feed_file)


if __name__ == "__main__":
    main()
