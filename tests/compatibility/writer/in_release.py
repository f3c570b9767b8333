"""The steps that run in the release's interpreter. Each prints its result as JSON.

Usage: python -m tests.compatibility.writer.in_release STEP DIRECTORY [ARGUMENT...]
"""

import json
import sys
from contextlib import redirect_stdout, suppress
from importlib.resources import files
from pathlib import Path
from string import Template
from unittest.mock import patch

from crawlsight.cli.main import main as run_crawlsight
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.store.interface import Table
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.config import loader
from tests.compatibility.public_names import collect_public_names
from tests.compatibility.stored_values import expand_value, read_store

from . import interrupted_crawl, synthetic_store


def describe_release(deployment):
    synthetic_store.check_all_types_are_covered()
    return {
        "names": collect_public_names(),
        "routes": list_routes(deployment),
        "events": synthetic_store.generate_events(),
    }


def list_routes(deployment):
    """Runs `crawlsight console` until it passes its application to uvicorn."""
    data_path = str(deployment.data_directory.path)
    arguments = ["console", "--listen", "127.0.0.1:0", "--data", data_path]
    with (
        patch("uvicorn.Config", side_effect=SystemExit) as create_config,
        patch.object(sys, "argv", ["crawlsight", *arguments]),
        redirect_stdout(sys.stderr),
        suppress(SystemExit),
    ):
        run_crawlsight()
    return sorted(
        [method, route.path]
        for route in create_config.call_args.args[0].routes
        for method in getattr(route, "methods", ())
        if method != "HEAD"
    )


def list_table_statements(_deployment):
    """Returns the CQL that creates the release's tables in the current keyspace."""
    script = (files("crawlsight.schemas") / "tables.cql").read_text().replace("$keyspace.", "")
    statements = [
        Template(text).safe_substitute(table=table)
        for text in script.split(";")[:-1]
        for table in Table
    ]
    return list(dict.fromkeys(statements))


def write_synthetic_store(deployment):
    with deployment.open_backend(create=True) as backend:
        values = expand_value(synthetic_store.write_synthetic_store(backend.store))
        replayed_marks = {}
        if deployment.connections.is_cluster:
            replayed_marks = synthetic_store.write_interrupted_steps(backend.store)
    return {"values": values, "replayed_marks": replayed_marks}


def interrupt_crawl(deployment, *pending_inputs):
    with deployment.open_backend() as backend:
        interrupted_crawl.interrupt_crawl(deployment, backend)
        interrupted_crawl.publish_pending_inputs(deployment, backend, *pending_inputs)
        return {
            "values": expand_value(read_store(backend.store)),
            "messages": interrupted_crawl.read_unconsumed_messages(backend.bus),
        }


def main(step_name, directory, *arguments):
    steps = [describe_release, list_table_statements, write_synthetic_store, interrupt_crawl]
    [step] = (step for step in steps if step.__name__ == step_name)
    connections, _ = loader.load_configuration(Path(directory, "crawlsight.toml"))
    deployment = Deployment(DataDirectory(Path(directory, "crawlsight-data")), connections)
    json.dump(step(deployment, *arguments), sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
