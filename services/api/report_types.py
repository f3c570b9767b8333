"""The types and helpers with which a report is defined, in this package or in another."""

from ..reporter.projection.snapshot import ProjectionSnapshot
from ..reporter.reports.definition import (
    BaseListReport,
    ListReport,
    Report,
    StoreListReport,
    StoreReport,
)
from ..reporter.reports.filters import UrlFilter, require_known
from ..reporter.reports.pagination import KeyedRows, decode_cursor, paginate_by_offset
from ..reporter.reports.parameters import (
    DocumentListParameters,
    FilterParameters,
    ListParameters,
    Option,
    ParameterField,
    Parameters,
    UrlListParameters,
    UrlParameters,
    list_parameter_fields,
)

__all__ = [
    "BaseListReport",
    "DocumentListParameters",
    "FilterParameters",
    "KeyedRows",
    "ListParameters",
    "ListReport",
    "Option",
    "ParameterField",
    "Parameters",
    "ProjectionSnapshot",
    "Report",
    "StoreListReport",
    "StoreReport",
    "UrlFilter",
    "UrlListParameters",
    "UrlParameters",
    "decode_cursor",
    "list_parameter_fields",
    "paginate_by_offset",
    "require_known",
]
