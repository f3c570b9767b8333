"""Renders templates. Everything that they print is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from msgspec import Struct, structs, to_builtins

from ..api.registry import REPORTS, get_report_path
from ..api.report_types import FilterParameters, UrlListParameters
from ..common.model.reasons import REASONS, STATUSES
from .parameters import build_url
from .template_filters import FILTERS, TESTS

# A link to another list keeps these.
_FILTER_NAMES = set(FilterParameters.__struct_fields__) - {"after"}


class NavigationParameters(UrlListParameters, kw_only=True):
    """The layout and the shared forms use these on every page, whatever its report takes."""

    q: str = ""


_environment = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters |= FILTERS
_environment.tests |= TESTS
_environment.globals |= {"REASONS": REASONS, "STATUSES": STATUSES}


@cache
def _load_template(template: str | Path) -> Template:
    if isinstance(template, Path):
        return _environment.from_string(template.read_text(encoding="utf-8"))
    return _environment.get_template(template)


@cache
def _list_menu_links() -> list[tuple[str, str]]:
    labels = {name: REPORTS.load_entry(name).menu_label for name in REPORTS.list_names()}
    return [(get_report_path(name), label) for name, label in labels.items() if label]


def render_template(
    template: str | Path, path: str = "", parameters: tuple[Struct, ...] = (), **values: Any
) -> str:
    """The template gets a Struct in its JSON form, and the fields of `parameters` as `query`."""
    query = structs.asdict(NavigationParameters())
    given_values: dict[str, Any] = {}
    for each in parameters:
        query |= structs.asdict(each)
        given_values |= to_builtins(each)
    filters = {name: value for name, value in given_values.items() if name in _FILTER_NAMES}

    def build_page_url(**changes: Any) -> str:
        """Returns the URL of this list's first page, with some parameters changed."""
        return build_url(path, given_values | {"after": None} | changes)

    def build_filtered_url(target_path: str, **changes: Any) -> str:
        return build_url(target_path, filters | changes)

    def build_link_url(target_path: str, **link_parameters: Any) -> str:
        """Keeps only the collection."""
        return build_url(target_path, {"collection": query["collection"]} | link_parameters)

    return _load_template(template).render(
        path=path,
        query=query,
        filters=filters,
        menu_links=_list_menu_links(),
        build_page_url=build_page_url,
        build_filtered_url=build_filtered_url,
        build_link_url=build_link_url,
        **{
            name: to_builtins(value) if isinstance(value, Struct) else value
            for name, value in values.items()
        },
    )
