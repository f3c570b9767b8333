"""Times whole crawls by Crawlsight and by its peers, interleaved, and prints the medians."""

import argparse
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from .comparison import TABLE_HEADER, TimingsByCrawler, compute_page_rate, format_rows
from .doc_sites import HELD_OUT_SITES, SITE_NAMES, DocSite, find_document_root, set_up_site
from .peers import PEERS, Peer, prepare_peers
from .timing import CRAWLSIGHT, Timing, describe_machine, parse_positive_int, time_crawl

_FIRST_CRAWL = "Crawlsight"
_RECRAWL = "Crawlsight, recrawl"


def measure_crawlers(
    site: DocSite, work_directory: Path, peers: Sequence[Peer], rounds: int, slow_rounds: int
) -> TimingsByCrawler:
    timings: dict[str, list[Timing]] = defaultdict(list)
    command = [*CRAWLSIGHT, "crawl", site.url]
    for round_index in range(rounds):
        for name in _FIRST_CRAWL, _RECRAWL:
            timings[name].append(time_crawl(command, site, work_directory))
        shutil.rmtree(work_directory / "crawlsight-data")
        for peer in peers:
            if round_index < slow_rounds or not peer.is_slow:
                timings[peer.name].append(peer.measure_crawl(site, work_directory))
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default_sites = ["openjdk", *HELD_OUT_SITES]
    parser.add_argument("--sites", nargs="+", choices=SITE_NAMES, default=default_sites)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--rounds", type=parse_positive_int, default=3)
    parser.add_argument(
        "--slow-rounds", type=parse_positive_int, default=1, help="rounds that include Crawlee"
    )
    args = parser.parse_args()
    print(f"{describe_machine()}\n")
    peers = prepare_peers(args.peers)
    document_roots = {name: find_document_root(name) for name in args.sites}
    print(TABLE_HEADER, flush=True)
    recrawl_speedups = {}
    for site_name, document_root in document_roots.items():
        with set_up_site(document_root) as (site, work_directory):
            timings = measure_crawlers(site, work_directory, peers, args.rounds, args.slow_rounds)
        print("\n".join(format_rows(site_name, timings)), flush=True)
        first_rate = compute_page_rate(timings[_FIRST_CRAWL])
        recrawl_speedups[site_name] = compute_page_rate(timings[_RECRAWL]) / first_rate
    print("\n| Site | Recrawl, times the first crawl's speed |\n|---|--:|")
    for site_name, speedup in recrawl_speedups.items():
        print(f"| {site_name} | {speedup:.2f} |")


if __name__ == "__main__":
    main()
