"""URL counts and total bytes, by content type and by size."""

from collections.abc import Iterable

from msgspec import Struct

from ..projection.snapshot import ProjectionSnapshot
from .definition import Report
from .filters import UrlFilter
from .parameters import FilterParameters

# The key is the number of decimal digits of the size.
_SIZE_BANDS = {
    3: "under 1 kB",
    4: "1 to 10 kB",
    5: "10 to 100 kB",
    6: "100 kB to 1 MB",
    7: "1 to 10 MB",
    8: "10 MB and over",
}


class ContentTypeRow(Struct):
    content_type: str
    urls: int
    bytes: int


class SizeBandRow(Struct):
    size: str
    urls: int
    bytes: int


class ContentTypeCounts(Struct):
    types: list[ContentTypeRow]
    sizes: list[SizeBandRow]


def count_content_types(
    snapshot: ProjectionSnapshot, parameters: FilterParameters
) -> ContentTypeCounts:
    type_rows: dict[str, ContentTypeRow] = {}
    band_rows = {digits: SizeBandRow(label, 0, 0) for digits, label in _SIZE_BANDS.items()}
    for media_type, digits, url_count, byte_count in _query_totals(UrlFilter(snapshot, parameters)):
        type_row = type_rows.setdefault(media_type, ContentTypeRow(media_type, 0, 0))
        band_row = band_rows[min(max(digits, min(_SIZE_BANDS)), max(_SIZE_BANDS))]
        for row in type_row, band_row:
            row.urls += url_count
            row.bytes += byte_count
    types = sorted(type_rows.values(), key=lambda row: (-row.urls, row.content_type))
    return ContentTypeCounts(types, list(band_rows.values()))


def _query_totals(url_filter: UrlFilter) -> Iterable[tuple[str, int, int, int]]:
    """Returns rows of media type, number of digits of the size, URL count and byte count."""
    class_condition = f"class IN ({url_filter.class_ids})"
    if url_filter.prefixes == [""] and not url_filter.parameters.links_to:
        return url_filter.snapshot.execute_query(
            f"SELECT type, band, urls, bytes FROM types WHERE urls AND {class_condition}"
        )
    prefix_condition, bounds = url_filter.build_prefix_condition()
    return url_filter.snapshot.execute_query(
        f"""SELECT type, length(size), count(*), sum(size) FROM urls WHERE type != ''
            AND {class_condition} AND {prefix_condition} AND {url_filter.links_to_condition}
            GROUP BY 1, 2""",
        bounds,
    )


CONTENT_TYPES = Report(
    description="count content types and sizes",
    parameter_type=FilterParameters,
    row_type=ContentTypeCounts,
    function=count_content_types,
    template="types.html",
    menu_label="Types",
)
