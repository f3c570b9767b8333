"""Serves a site with typical crawl problems, crawls it, and serves the console until Ctrl-C."""

import argparse
import json
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from .intranet import Intranet

_DEMO_DIRECTORY = Path(".demo")


def build_config(site: Intranet) -> str:
    return f"""\
start_urls = {json.dumps([f"http://{site.main_host}/", *site.failing_urls])}
do_not_crawl = ["/m"]  # Intended for a mobile site, but it also matches /media.
timeout = 1
max_depth = 8
max_download_size = "1MB"

[collections.people]
include = ["</>hr/", "</>it/"]

[collections.sales]
include = ["</>products/", "</>news/"]

# It has no start_urls, so the address filter treats it as a crawl of public sites.
[crawlers.partners]
follow = ["http://{site.partner_host}/"]

[crawlers.archive]
follow = ["http://{site.archive_host}/"]
allow_networks = ["127.0.0.1"]
host_load = 1
max_depth = 20
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listen", default="127.0.0.1:8080", metavar="HOST:PORT")
    listen_address = parser.parse_args().listen
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    site = Intranet()
    shutil.rmtree(_DEMO_DIRECTORY, ignore_errors=True)
    _DEMO_DIRECTORY.mkdir()
    config_file = _DEMO_DIRECTORY / "crawlsight.toml"
    config_file.write_text(build_config(site))
    path_options = ["--data", str(_DEMO_DIRECTORY / "data"), "--config", str(config_file)]
    base_command = [str(Path(sys.executable).with_name("crawlsight")), *path_options]

    with suppress(KeyboardInterrupt), ExitStack() as stack:

        def start_command(*arguments: str, quiet: bool = False) -> subprocess.Popen[bytes]:
            output = subprocess.DEVNULL if quiet else None
            process = stack.enter_context(
                subprocess.Popen([*base_command, *arguments], stdout=output, stderr=output)
            )
            stack.callback(process.terminate)
            return process

        if start_command("crawl").wait():
            sys.exit(1)
        site.modify_pages()
        start_command("crawl", quiet=True)
        print(
            "\nThe site has changed, and a second crawl runs for half a minute for you to watch."
            f"\nIn the console, ask why about http://{site.main_host}/press/kit.html and check it "
            "live.",
            flush=True,
        )
        sys.exit(start_command("console", "--listen", listen_address).wait())


if __name__ == "__main__":
    main()
