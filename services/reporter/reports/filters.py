"""Selects the URL records of a list, a tree level or an export."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property

from ...common.errors import UsageError
from ...common.model.reasons import REASONS, STATUSES
from ...common.model.record import UrlRecord
from ...common.model.urls import FILE_SCHEME, PREFIX_END, WEB_SCHEMES, has_scheme, parse_user_url
from ...common.settings.schema import DEFAULT_COLLECTION
from ..projection.snapshot import ProjectionSnapshot, UrlClass
from .lookup import is_bare_path, list_candidate_keys
from .parameters import FilterParameters

_QUEUED_REASONS = frozenset({"waiting", "in_flight"})


def require_known(kind: str, names: Iterable[str], known_names: Sequence[str]) -> None:
    for name in names:
        if name in known_names:
            continue
        matches = get_close_matches(name, known_names, n=1)
        hint = f"did you mean {matches[0]}?" if matches else f"choose from {', '.join(known_names)}"
        raise UsageError(f"Unknown {kind} {name!r}; {hint}")


class UrlFilter:
    """Validates FilterParameters, and compiles them to URL classes and URL ranges."""

    def __init__(self, snapshot: ProjectionSnapshot, parameters: FilterParameters) -> None:
        self.snapshot = snapshot
        self.parameters = parameters
        self.collection = parameters.collection or DEFAULT_COLLECTION
        self._validate_parameters()
        self.prefixes = _resolve_prefixes(snapshot, parameters.prefix)
        self.reasons = _select_reasons(parameters)
        self.url_classes = self._select_classes()
        # The sorted row ids of the pages that link to links_to. None without that parameter.
        self.linking_page_ids: Sequence[int] | None = None
        if parameters.links_to:
            nodes = map(snapshot.graph.get_node, list_candidate_keys(snapshot, parameters.links_to))
            self.linking_page_ids = next((node.linking_row_ids for node in nodes if node), ())

    def _validate_parameters(self) -> None:
        parameters = self.parameters
        require_known("status", parameters.status + parameters.not_status, STATUSES)
        require_known("reason", parameters.reason + parameters.not_reason, list(REASONS))
        require_known("collection", [self.collection], self.snapshot.policy.collection_names)
        if parameters.datasource:
            rows = self.snapshot.execute_query("SELECT name FROM datasources")
            datasource_names = [name for (name,) in rows]
            require_known("datasource", [parameters.datasource], datasource_names or ["none"])

    def _select_classes(self) -> list[UrlClass]:
        # An in-flight URL is stored as "waiting", because that state changes too fast to index.
        stored_reasons = set(self.reasons)
        if self.reasons & _QUEUED_REASONS == {"in_flight"} and self.snapshot.in_flight_urls:
            stored_reasons.add("waiting")
        return [
            url_class
            for url_class in self.snapshot.url_classes
            if url_class.reason in stored_reasons
            and self.collection in (DEFAULT_COLLECTION, *url_class.collections)
            and self.parameters.datasource in ("", url_class.datasource)
            and not (self.parameters.public and url_class.is_secured)
        ]

    @property
    def class_ids(self) -> str:
        """The operand list of an SQL IN."""
        return ", ".join(str(url_class.id) for url_class in self.url_classes)

    @property
    def can_use_stored_counts(self) -> bool:
        """Whether url_classes and prefixes fully determine the selection."""
        has_one_queued_reason = len(self.reasons & _QUEUED_REASONS) == 1
        splits_queue = has_one_queued_reason and self.snapshot.in_flight_urls
        return not (splits_queue or self.parameters.links_to)

    def accepts_record(self, record: UrlRecord) -> bool:
        """`record` must belong to one of url_classes."""
        if record.reason != "waiting":
            return True
        is_in_flight = record.url in self.snapshot.in_flight_urls
        return ("in_flight" if is_in_flight else "waiting") in self.reasons

    def get_record(self, url: str) -> UrlRecord | None:
        """Returns the URL's record if it passes every filter."""
        if not url.startswith(tuple(self.prefixes)):
            return None
        select = f"""SELECT 1 FROM urls
                     WHERE url = ? AND +class IN ({self.class_ids}) AND {self.links_to_condition}"""
        if not self.snapshot.execute_query(select, [url]).fetchone():
            return None
        record = self.snapshot.get_record(url)
        return record if record and self.accepts_record(record) else None

    @cached_property
    def links_to_condition(self) -> str:
        """An SQL condition on the row id, so an index evaluates it without reading the row."""
        page_ids = self.linking_page_ids
        if page_ids is None:
            return "1"

        def is_linking_page(row_id: int) -> bool:
            return bisect_left(page_ids, row_id) != bisect_right(page_ids, row_id)

        function_name = f"links_to_{id(self)}"
        self.snapshot.register_predicate(function_name, is_linking_page)
        return f"{function_name}(id)"

    def build_prefix_condition(self, column: str = "url") -> tuple[str, list[str]]:
        """Returns an SQL condition and its bound values."""
        ranges = " OR ".join([f"{column} >= ? AND {column} < ?"] * len(self.prefixes))
        bounds = [bound for prefix in self.prefixes for bound in (prefix, prefix + PREFIX_END)]
        return f"({ranges})", bounds


def _select_reasons(parameters: FilterParameters) -> set[str]:
    statuses = set(parameters.status or STATUSES) - set(parameters.not_status)
    reasons = set(parameters.reason or REASONS) - set(parameters.not_reason)
    return {reason for reason in reasons if REASONS[reason].status in statuses}


def _resolve_prefixes(snapshot: ProjectionSnapshot, user_prefix: str) -> list[str]:
    """Returns the canonical forms of user_prefix, sorted. None starts with another."""
    user_prefix = user_prefix.strip()
    if not user_prefix:
        return [""]
    if has_scheme(user_prefix):
        variants = [user_prefix]
    elif is_bare_path(user_prefix):
        variants = [origin + user_prefix for origin in snapshot.policy.start_origins]
        variants = variants or [user_prefix]
    else:
        variants = [scheme + user_prefix for scheme in WEB_SCHEMES]
        if "http".startswith(user_prefix[:4]):
            variants.append(user_prefix)
    prefixes = {prefix for variant in variants for prefix in _canonicalize_prefix(variant)}
    prefixes |= {_resolve_host_alias(snapshot, prefix) for prefix in prefixes}
    return sorted(
        prefix for prefix in prefixes if not prefix.startswith(tuple(prefixes - {prefix}))
    )


def _resolve_host_alias(snapshot: ProjectionSnapshot, prefix: str) -> str:
    """An alias means its main host, unless it has URLs from before it became an alias."""
    origin = "/".join(prefix.split("/")[:3])
    root_url = f"{origin}/"
    if parse_user_url(root_url) != root_url or snapshot.has_host(root_url):
        return prefix
    return snapshot.policy.rewrite_url(root_url)[:-1] + prefix[len(origin) :]


def _canonicalize_prefix(prefix: str) -> list[str]:
    if not prefix.lower().startswith((*WEB_SCHEMES, FILE_SCHEME)):
        # A feed's URL may have any scheme, and its spaces and accents are escaped too.
        is_url = "://" in prefix and "#" not in prefix
        escaped_prefix = _parse_prefix(prefix) if is_url else None
        return [prefix, escaped_prefix] if escaped_prefix else [prefix]
    if prefix.count("/") < 3:
        return [prefix.lower()]
    without_fragment = prefix.partition("#")[0]
    escaped_prefix = _parse_prefix(without_fragment)
    if not escaped_prefix:
        return [prefix]
    # "%20" may mean a space, or those three characters in a page's name.
    literal_prefix = _parse_prefix(without_fragment.replace("%", "%25"))
    return [escaped_prefix, literal_prefix or escaped_prefix]


def _parse_prefix(prefix: str) -> str | None:
    """The appended letter keeps a final "?" or "." from parsing as a whole query or segment."""
    url = parse_user_url(f"{prefix}x")
    return url and url.removesuffix("x")
