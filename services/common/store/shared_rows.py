"""The rows that several services read: the rules, the crawl state and past runs."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache

import msgspec

from ..errors import UnavailableError
from ..model.crawl_state import CrawlState
from ..model.feeds import Datasource
from ..model.run import Run
from ..policy.crawl_policy import CrawlPolicy
from ..settings.schema import Rules
from .interface import Store, Table

CRAWL_STATE_KEY = "plan"
_STORE_ID_KEY = "identity"


def load_store_id(store: Store) -> str:
    """Returns a random id as JSON. A store that is recreated under the same name gets a new one."""
    row = store.read_rows(Table.RUNS, [_STORE_ID_KEY])
    if not row:
        store.insert_row(Table.RUNS, _STORE_ID_KEY, f'"{os.urandom(16).hex()}"')
        row = store.read_rows(Table.RUNS, [_STORE_ID_KEY])
    return row[_STORE_ID_KEY]


def load_latest_rules(store: Store) -> Rules | None:
    versions = [int(key) for page in store.scan_rows(Table.RULES) for key in page]
    return load_rules(store, max(versions)) if versions else None


def load_rules(store: Store, version: int) -> Rules:
    row = store.read_rows(Table.RULES, [str(version)])
    if not row:
        raise UnavailableError(f"The store does not have version {version} of the rules")
    return msgspec.json.decode(row[str(version)], type=Rules)


@lru_cache(maxsize=4)
def load_policy(store: Store, version: int) -> CrawlPolicy:
    """Omits the scope that seed redirects added, which only admission needs."""
    return CrawlPolicy(load_rules(store, version))


def load_robots(store: Store, origins: Sequence[str]) -> dict[str, str]:
    rows = store.read_rows(Table.ROBOTS, origins)
    return {origin: msgspec.json.decode(row, type=str) for origin, row in rows.items()}


def load_crawl_state(store: Store) -> CrawlState:
    row = store.read_rows(Table.RUNS, [CRAWL_STATE_KEY])
    return msgspec.json.decode(row[CRAWL_STATE_KEY], type=CrawlState) if row else CrawlState()


def load_datasource(store: Store, name: str) -> Datasource:
    row = store.read_rows(Table.DATASOURCES, [name])
    return msgspec.json.decode(row[name], type=Datasource) if row else Datasource(name=name)


def format_run_key(run: Run) -> str:
    return f"{run.number} {run.crawler}"


def list_past_runs(store: Store) -> Iterator[Run]:
    for page in store.scan_rows(Table.RUNS):
        for key, row in page.items():
            if key not in (CRAWL_STATE_KEY, _STORE_ID_KEY):
                yield msgspec.json.decode(row, type=Run)
