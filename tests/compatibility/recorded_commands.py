"""The commands and routes whose JSON is recorded from a release, and compared in the tests."""

from tests.support.console import Console

from .scenario import CONTENT_FEED, DOCS, OPERATOR_TOKEN, SHOP

# These only read, so their values are compared.
QUERY_COMMANDS = [
    "status",
    "urls",
    f"tree {DOCS}/",
    "broken",
    "redirects",
    "duplicates",
    "stranded",
    "types",
    "hosts",
    "runs",
    "schedule",
    "removals",
    "feeds",
    "config",
    "dead-letters",
    "diet",
    "whatif --do-not-crawl /guide/",
    f"why {DOCS}/guide/intro-copy",
    f"why {DOCS}/staff/pay",
    f"why {DOCS}/unknown",
    f"why {SHOP}/anchor",
    "search walrus",
    "search walrus --user alice",
    "search walrus --user bob --group hr",
    "search walrus --user guest --group hr",
    "search sale --limit 20",
]
QUERY_ROUTES = [
    "/",
    "/crawlers",
    "/rules",
    "/collections",
    "/exports",
    "/urls?status=error",
    "/tree",
    "/diet",
    "/search?q=walrus&user=alice",
]
# These change the crawl, in this order, so only their field names are compared.
ACTION_COMMANDS = [
    "apply --dry-run",
    "recrawl --all --dry-run",
    "export --format csv --out exports",
    "feed feed.xml",
    "pause",
    "removals --confirm",
    "dead-letters --discard",
]


def run_query_commands(cli):
    return {command: cli.get_json_rows(*command.split()) for command in QUERY_COMMANDS}


def open_console(cli):
    console = Console(cli)
    console.headers["Authorization"] = f"Bearer {OPERATOR_TOKEN}"
    return console


def run_query_routes(cli):
    console = open_console(cli)
    results = {route: console.get_json(route) for route in QUERY_ROUTES}
    console.stop()
    return results


def list_action_fields(cli):
    (cli.working_directory / "feed.xml").write_text(CONTENT_FEED)
    return {
        command: sorted({name for row in cli.get_json_rows(*command.split()) for name in row})
        for command in ACTION_COMMANDS
    }


def resume_crawl(cli):
    """Returns the summary's field names, and the outcome for each URL."""
    summary = cli.get_json_row("crawl")
    outcome_fields = ("status", "reason", "indexed", "secured", "duplicate_of", "title")
    outcomes = {
        row["url"]: [row[name] for name in outcome_fields] for row in cli.get_json_rows("urls")
    }
    return {"summary_fields": sorted(summary), "state": summary["state"], "outcomes": outcomes}
