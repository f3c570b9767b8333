"""How to exercise each command, route, Client method, topic and sink. A test requires them all."""

from crawlsight.common.bus.topics import Topic
from crawlsight.reporter.exports.files import MEDIA_TYPES
from tests.integration.leaks.secret_pages import COMMON_WORD, FOOTER_WORD
from tests.support.feeds import create_feed, create_group_feed

# In a value, this is replaced by the URL of each secret page in turn.
EACH_URL = "{each_url}"
# This is replaced by the URL of one secret page, where a process for each would be too slow.
ONE_URL = "{one_url}"
_PLAIN_COMMANDS = "status urls tree broken redirects duplicates types hosts feeds runs stranded"

# Each command's lists of arguments. They run in this order, and files that they write are read.
COMMANDS = {
    **{name: [["--json"]] for name in _PLAIN_COMMANDS.split()},
    "search": [
        [COMMON_WORD, "--limit", "100", "--json"],
        [COMMON_WORD, "--user", "stranger"],
        [FOOTER_WORD, "--limit", "100"],
    ],
    "document": [["{site}/public"]],
    "why": [[ONE_URL], [ONE_URL, "--live", "--json"]],
    "export": [["--format", name, "--out", "output"] for name in MEDIA_TYPES]
    + [["--format", "csv", "--out", "output", "--report", "broken"]],
    "diet": [["--json"]],
    "whatif": [["--do-not-crawl", "/", "--json"]],
    "config": [[]],
    "apply": [["--dry-run", "--json"]],
    "recrawl": [["--all", "--dry-run", "--json"]],
    "removals": [["--json"]],
    "schedule": [["--json"]],
    "dead-letters": [["--json"]],
    "stop": [["--json"]],
    "pause": [["--json"]],
    "resume": [["--json"]],
}
# These are exercised otherwise, or are meant to hold every page.
OTHER_COMMANDS = {
    "crawl": "runs last, and its output is checked",
    "feed": "builds the scenario, and its output is checked",
    "purge": "builds the scenario, and its output is checked",
    "serve": "serves the routes, and its log is checked",
    "start": "prints what /start returns",
    "console": "serves the same routes as `serve`",
    "run": "runs the same services as `serve`",
    "import-gsa": "reads no stored data",
    "backup": "copies the whole store, for whoever may read the data directory",
    "restore": "prints no stored data",
}

_PLAIN_ROUTES = """/ /urls /broken /redirects /duplicates /types /hosts /feeds /stranded /runs
    /schedule /removals /collections /exports /crawlers /rules /status /config /diet /metrics
    /healthz /readyz /login /getbacklogcount /xmlfeed /documents"""
_CONTROL_ROUTES = "/schedule/off /schedule/on /removals/confirm /pause /resume /start /stop"

# The parameters of each request, by method and path. They are sent in this order.
ROUTES = {
    **{("GET", path): [{}] for path in _PLAIN_ROUTES.split()},
    ("GET", "/tree"): [{}, {"prefix": "{site}/"}, {"prefix": "{other_site}/"}],
    ("GET", "/search"): [
        *({"q": word} for word in (COMMON_WORD, FOOTER_WORD)),
        *({"q": word, "user": "stranger"} for word in (COMMON_WORD, FOOTER_WORD)),
    ],
    ("GET", "/document"): [{"url": EACH_URL}, {"url": "{site}/public"}],
    ("GET", "/whatif"): [{"do_not_crawl": "/"}],
    ("GET", "/why"): [{"url": EACH_URL}, {"url": "{site}/staff/pay"}, {"url": "{other_site}/x"}],
    ("GET", "/cached"): [{"url": EACH_URL}, {"url": "{site}/public"}],
    ("GET", "/preview"): [{"url": EACH_URL}],
    ("GET", "/export/{kind}"): [{"kind": name} for name in MEDIA_TYPES],
    ("POST", "/why/live"): [{"url": "{site}/listed-noindex"}, {"url": "{site}/staff/pay"}],
    ("POST", "/recrawl"): [{"url": "{site}/staff/pay"}, {"all": "true", "dry_run": "true"}],
    ("POST", "/apply"): [{"rollback": "true", "dry_run": "true"}],
    ("POST", "/rules"): [{"do_not_crawl": "/", "dry_run": "true"}],
    ("POST", "/diet/apply"): [{}],
    ("POST", "/purge"): [{"prefix": "{other_site}/"}],
    ("POST", "/xmlfeed"): [{"data": create_feed(datasource="empty")}],
    ("POST", "/xmlgroups"): [{"data": create_group_feed({})}],
    ("POST", "/login"): [{"token": "wrong"}],
    **{("POST", path): [{}] for path in _CONTROL_ROUTES.split()},
    # With a host that has nothing withheld, as releasing publishes text by design.
    ("POST", "/removals/release"): [{"host": "{other_site}"}],
}
# In this scenario these answer even an operator with an error. Any other route must succeed.
REFUSED_ROUTES = {
    *(("GET", path) for path in ("/login", "/xmlfeed")),
    *(("POST", path) for path in ("/login", "/schedule/on", "/schedule/off", "/removals/release")),
}

_PLAIN_METHODS = """get_status get_overview get_crawlers list_urls count_urls list_tree_level
    list_broken_links list_redirect_chains list_duplicate_groups list_stranded_pages list_hosts
    count_content_types list_collections list_datasources list_runs list_schedules
    list_held_removals get_diet get_rules get_config list_documents
    count_waiting_feeds list_dead_letters"""

# The positional and keyword arguments of each call of a Client method.
CLIENT_CALLS = {
    **{name: [([], {})] for name in _PLAIN_METHODS.split()},
    "search": [([COMMON_WORD], {}), ([COMMON_WORD], {"user": "stranger"})],
    "explain_url": [([EACH_URL], {}), (["{site}/staff/pay"], {}), (["{other_site}/x"], {})],
    "explain_url_live": [(["{site}/staff/pay"], {})],
    "get_cached_page": [([EACH_URL], {}), (["{site}/public"], {})],
    "get_document": [([EACH_URL], {}), (["{site}/public"], {})],
    "get_preview": [([EACH_URL], {})],
    "simulate_rules": [([], {"do_not_crawl": ["/"]})],
    "get_page": [(["urls"], {}), (["redirects"], {})],
    "stream_export": [([name], {}) for name in MEDIA_TYPES],
    "recrawl_urls": [([], {"all": True, "dry_run": True})],
    "purge_prefix": [(["{other_site}/"], {})],
    "roll_back_rules": [([], {"dry_run": True})],
    "edit_rules": [([{"do_not_crawl": ["/"]}], {"dry_run": True})],
}
# The parameters that a report needs in order to have rows. Every report is exported.
REPORT_PARAMETERS = {
    "search": {"q": COMMON_WORD},
    "why": {"url": "{site}/staff/pay"},
    "document": {"url": "{site}/public"},
    "whatif": {"do_not_crawl": ["/"]},
}
OTHER_CLIENT_METHODS = {
    **dict.fromkeys(["get_report", "list_rows"], "the method of each report calls it"),
    **dict.fromkeys(["export_urls", "export_report"], "writes the files of stream_export"),
    **dict.fromkeys(["export_documents", "export_markdown"], "the command `export` calls it"),
    **dict.fromkeys(
        [
            *("start_crawlers", "pause_crawlers", "resume_crawlers", "stop_crawlers"),
            *("switch_schedule", "confirm_removals", "release_withheld_pages"),
            *("apply_config", "apply_diet", "submit_feed"),
        ],
        "returns what its command prints or its route serves, which is checked",
    ),
    **dict.fromkeys(
        [
            *("close", "require_local", "run_with_reports", "load_config", "save_diet_findings"),
            *("replay_dead_letters", "discard_dead_letters", "import_gsa_export"),
            *("create_backup", "restore_backup"),
        ],
        "returns no stored data",
    ),
}

PUBLIC_TOPICS = [Topic.CHANGES, Topic.COMMANDS, Topic.URLS]
INTERNAL_TOPICS = [Topic.FETCHES, Topic.PAGES, Topic.RESULTS, Topic.DEAD_LETTERS]

# The services of `run` that send text to no other system. Any other is a sink.
CORE_SERVICES = ["frontier", "fetcher", "indexer", "reporter"]
SINKS = ["opensearch"]
