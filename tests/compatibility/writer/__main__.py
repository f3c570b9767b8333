"""Runs a release through the scenario, and records its stored data and its output."""

import argparse
import json
import lzma
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from tests.compatibility import recorded_commands, scenario
from tests.compatibility.keyspace import dump_keyspace
from tests.compatibility.release_files import ReleaseFiles
from tests.support import servers
from tests.support.cli import Cli, wait_until
from tests.support.console import Console

REPOSITORY = Path(__file__).parents[3]


class FixtureWriter:
    """`cluster` is None for the embedded back end."""

    def __init__(self, interpreter, files, work_directory, cluster):
        self._interpreter = interpreter
        self._files = files
        self._work_directory = work_directory
        self._cluster = cluster
        self._backend_name = "cluster" if cluster else "embedded"

    def create_cli(self, name):
        backend_toml = self._cluster.connection_toml if self._cluster else ""
        cli = Cli(self._work_directory / name, f'name = "{name}"', backend_toml)
        cli.interpreter = self._interpreter
        cli.env |= scenario.ENVIRONMENT
        cli.write_config(scenario.CONFIGURATION)
        return cli

    def write_synthetic_store(self):
        cli = self.create_cli("synthetic")
        recording = run_in_release(cli, "write_synthetic_store")
        recording |= self._save_state(cli)
        self._files.write_json(f"synthetic-{self._backend_name}", recording)

    def write_crawl(self):
        with closing(self.create_cli("crawl")) as cli, scenario.serve_sites() as (docs, shop, _):
            crawl_scenario(cli, docs, shop)
            pending_urls = scenario.PENDING_RECRAWL_URL, scenario.PENDING_DISCOVERY_URL
            recording = run_in_release(cli, "interrupt_crawl", *pending_urls, scenario.PENDING_FEED)
            recording |= self._save_state(cli)
            recording["commands"] = recorded_commands.run_query_commands(cli)
            recording["routes"] = recorded_commands.run_query_routes(cli)
            recording["resumed"] = recorded_commands.resume_crawl(cli)
            if not self._cluster:
                self._files.write_json("interface", run_in_release(cli, "describe_release"))
                recording["action_fields"] = recorded_commands.list_action_fields(cli)
        self._files.write_json(f"crawl-{self._backend_name}", recording)

    def _save_state(self, cli):
        name = cli.working_directory.name
        if cli.data_directory.path.exists():
            self._files.write_archive(f"{name}-{self._backend_name}", cli.data_directory.path)
        if not self._cluster:
            return {}
        table_statements = run_in_release(cli, "list_table_statements")
        return {"table_statements": table_statements, "tables": dump_keyspace(self._cluster, name)}


def run_in_release(cli, step_name, *arguments):
    command = [
        cli.interpreter,
        "-m",
        f"{__package__}.in_release",
        step_name,
        cli.working_directory,
        *arguments,
    ]
    return json.loads(subprocess.check_output(command, cwd=REPOSITORY, env=cli.env))


def crawl_scenario(cli, docs, shop):
    """Ends with a generation that is unfinished, and the sites in their final state."""
    docs.routes = scenario.create_docs_routes(has_chapters=False)
    shop.routes = scenario.create_shop_routes(has_products=True)
    cli.run_command("crawl", "--restart")
    for feed_xml in (scenario.CONTENT_FEED, scenario.URL_FEED):
        (cli.working_directory / "feed.xml").write_text(feed_xml)
        cli.run_command("feed", "feed.xml")

    shop.routes = scenario.create_shop_routes(has_products=False)
    cli.run_command("crawl")

    # The continuous crawler schedules its revisits.
    console = Console(cli, "serve")
    wait_until(lambda: cli.get_json_row("status")["crawlers"]["news"]["state"] == "running")
    cli.run_command("why", f"{scenario.DOCS}/print", "--live")
    console.stop()

    docs.routes = scenario.create_docs_routes(has_chapters=True)
    cli.run_command("crawl", "--max-urls", 30, "--host-load", 1)


def check_no_local_paths(files, local_paths):
    for path in files.directory.iterdir():
        content = lzma.decompress(path.read_bytes())
        for local_path in local_paths:
            assert bytes(local_path) not in content, f"{path.name} contains {local_path}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release_name", help="the directory to write under releases/")
    parser.add_argument("interpreter", type=Path, help="a Python that has the release installed")
    parser.add_argument("backend", choices=["embedded", "cluster"])
    args = parser.parse_args()
    interpreter = args.interpreter.absolute()
    files = ReleaseFiles(args.release_name)
    files.directory.mkdir(parents=True, exist_ok=True)

    with ExitStack() as stack:
        work_directory = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        cluster = None
        if args.backend == "cluster":
            stack.callback(servers.kill_servers, work_directory)
            cluster = servers.start_shared_cluster(work_directory)
        writer = FixtureWriter(interpreter, files, work_directory, cluster)
        writer.write_synthetic_store()
        writer.write_crawl()
    check_no_local_paths(files, [work_directory, REPOSITORY, interpreter.parents[2]])


if __name__ == "__main__":
    main()
