"""URL limits that indicate a trap. The frontier confirms a trap by the content of its pages."""

from collections import Counter

from ..model.urls import get_request_target

MAX_SEGMENT_REPEATS = 4
MAX_SEGMENTS = 30
MAX_PARAMETER_REPEATS = 3
MAX_PARAMETERS = 50


def find_exceeded_limit(url: str, limit_factor: int = 1) -> str | None:
    """Describes the first limit, multiplied by `limit_factor`, that `url` exceeds."""
    path, _, query = get_request_target(url).partition("?")
    return _check_path(path, limit_factor) or _check_query(query, limit_factor)


def count_components(url: str) -> int:
    """Returns a count that grows by one with each path segment and each query parameter."""
    base_url, separator, query = url.partition("?")
    return base_url.rstrip("/").count("/") + bool(separator) + query.count("&")


def _check_path(path: str, limit_factor: int) -> str | None:
    segments = path.strip("/").split("/")
    max_segments = MAX_SEGMENTS * limit_factor
    if len(segments) > max_segments:
        return f"the path has more than {max_segments} segments"
    # Numbers repeat in legitimate paths, such as map tiles or a hashed directory tree.
    names = [segment for segment in segments if not segment.isdigit()]
    max_repeats = MAX_SEGMENT_REPEATS * limit_factor
    repeated = _find_repeated_part(names, max_repeats)
    return f"the path repeats '{repeated}' more than {max_repeats} times" if repeated else None


def _check_query(query: str, limit_factor: int) -> str | None:
    parameters = query.split("&")
    max_parameters = MAX_PARAMETERS * limit_factor
    if len(parameters) > max_parameters:
        return f"the query has more than {max_parameters} parameters"
    max_repeats = MAX_PARAMETER_REPEATS * limit_factor
    repeated = _find_repeated_part(parameters, max_repeats)
    return f"the query repeats '{repeated}' more than {max_repeats} times" if repeated else None


def _find_repeated_part(parts: list[str], max_count: int) -> str | None:
    if len(parts) - len(set(parts)) < max_count:
        return None
    part, count = Counter(parts).most_common(1)[0]
    return part[:100] if count > max_count else None
