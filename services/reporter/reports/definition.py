"""The entries of the report registry. Each gives a command, a route and an export."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec import Struct

from ...common.store.interface import Store
from ..projection.snapshot import ProjectionSnapshot
from .pagination import DEFAULT_PAGE_SIZE, KeyedRows
from .parameters import Parameters

StoreOpener = Callable[[], AbstractContextManager[Store]]


class BaseReport[ParametersT: Parameters, RowT](Struct, frozen=True, kw_only=True):
    # The command's help text.
    description: str
    parameter_type: type[ParametersT]
    row_type: type[RowT]
    # The name of one of the console's templates, or the path of another. None serves only JSON.
    template: str | Path | None = None
    # The page's link in the console's menu. Without a label it has no link.
    menu_label: str = ""
    has_command: bool = True
    # Replaces the command's default text, which has a line for each field.
    format_row: Callable[[RowT], str] | None = None
    # For a result that only wraps a list: the field whose items an export writes as rows.
    rows_field: str = ""


class Report[ParametersT: Parameters, RowT](
    BaseReport[ParametersT, RowT], frozen=True, kw_only=True
):
    """Has one result. The JSON of None is an empty object."""

    function: Callable[[ProjectionSnapshot, ParametersT], RowT | None]


class StoreReport[ParametersT: Parameters, RowT](
    BaseReport[ParametersT, RowT], frozen=True, kw_only=True
):
    """Has one result, for which it also reads the store."""

    function: Callable[[ProjectionSnapshot, ParametersT, StoreOpener], RowT]
    # A console runs only one exclusive report at a time.
    is_exclusive: bool = True


class BaseListReport[ParametersT: Parameters, RowT](
    BaseReport[ParametersT, RowT], frozen=True, kw_only=True
):
    """Has any number of rows, which are streamed or paginated."""

    page_size: int = DEFAULT_PAGE_SIZE
    # The default of the command's --limit.
    default_limit: int | None = None
    # Computes Page.total.
    count_total: Callable[[ProjectionSnapshot, ParametersT], int] | None = None


class ListReport[ParametersT: Parameters, RowT](
    BaseListReport[ParametersT, RowT], frozen=True, kw_only=True
):
    function: Callable[[ProjectionSnapshot, ParametersT], KeyedRows[RowT]]


class StoreListReport[ParametersT: Parameters, RowT](
    BaseListReport[ParametersT, RowT], frozen=True, kw_only=True
):
    """Also reads the store, which stays open until the last row has been read."""

    function: Callable[[ProjectionSnapshot, ParametersT, Store], KeyedRows[RowT]]
