"""The peer crawlers. Each is a command that takes a URL and an output path."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from .doc_sites import BUILD_DIRECTORY, DocSite
from .page_processor import CONCURRENCY, SKIPPED_EXTENSIONS
from .timing import Timing, time_crawl

_BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
_COLLY_EXECUTABLE = BUILD_DIRECTORY / "colly_peer"


class Peer(NamedTuple):
    name: str
    build_command: Callable[[str, Path], list[str]]
    # Compiles the peer if it needs that. Returns why it cannot run, or "" if it can.
    prepare_executable: Callable[[], str]
    writes_text: bool = True
    is_slow: bool = False
    success_statuses: tuple[int, ...] = (0,)

    def measure_crawl(self, site: DocSite, work_directory: Path) -> Timing:
        output_path = work_directory / self.name
        command = self.build_command(site.url, output_path)
        timing = time_crawl(command, site, _BENCHMARK_DIRECTORY.parent, self.success_statuses)
        if not self.writes_text:
            shutil.rmtree(output_path)
            return timing
        with output_path.open() as lines:
            word_count = sum(len(json.loads(line)["text"].split()) for line in lines)
        output_path.unlink()
        return timing._replace(word_count=word_count)


def _create_python_peer(name: str, *, is_slow: bool = False) -> Peer:
    module = f"{__package__}.{name.lower()}_peer"
    return Peer(
        name,
        lambda url, output_path: [sys.executable, "-m", module, url, str(output_path)],
        lambda: "" if find_spec(name.lower()) else "the bench extra is not installed",
        is_slow=is_slow,
    )


def _compile_colly() -> str:
    go = shutil.which("go") or shutil.which("go", path="/usr/local/go/bin")
    if not go:
        return "go is not installed"
    command = [go, "build", "-buildvcs=false", "-o", str(_COLLY_EXECUTABLE), "."]
    source_directory = _BENCHMARK_DIRECTORY / "colly_peer"
    result = subprocess.run(command, cwd=source_directory, capture_output=True, text=True)
    return f"go build failed: {result.stderr.strip()}" if result.returncode else ""


def _build_wget2_command(url: str, output_path: Path) -> list[str]:
    return [
        *["wget2", "--no-config", "--quiet", "--recursive", "--level=0", "--no-robots"],
        *["--no-hsts", "--no-hpkp", "--no-ocsp", "--no-proxy", "--no-cookies"],
        *[f"--max-threads={CONCURRENCY}", f"--reject={','.join(SKIPPED_EXTENSIONS)}"],
        *[f"--directory-prefix={output_path}", url],
    ]


PEERS = {
    "scrapy": _create_python_peer("Scrapy"),
    "crawlee": _create_python_peer("Crawlee", is_slow=True),
    "colly": Peer(
        "Colly",
        lambda url, output_path: [str(_COLLY_EXECUTABLE), url, str(output_path)],
        _compile_colly,
    ),
    "wget2": Peer(
        "wget2",
        _build_wget2_command,
        lambda: "" if shutil.which("wget2") else "wget2 is not installed",
        writes_text=False,
        # wget2 exits with 8 if the site has a broken link.
        success_statuses=(0, 8),
    ),
}


def prepare_peers(names: Iterable[str]) -> list[Peer]:
    """Returns the peers that can run, and prints why each other one is skipped."""
    available_peers = []
    for name in names:
        peer = PEERS[name]
        skip_reason = peer.prepare_executable()
        if skip_reason:
            print(f"{peer.name} is skipped: {skip_reason}.\n", flush=True)
        else:
            available_peers.append(peer)
    return available_peers
