"""The collections, with their patterns and counts."""

from msgspec import Struct

from ...common.settings.schema import DEFAULT_COLLECTION, Collection
from ..projection.snapshot import ProjectionSnapshot
from .counts import sum_class_counts
from .definition import Report
from .parameters import Parameters


class CollectionRow(Struct):
    name: str
    include: list[str]
    exclude: list[str]
    found: int
    crawled: int
    errors: int
    excluded: int
    queued: int
    indexed: int


class CollectionList(Struct):
    rows: list[CollectionRow]


def get_collections(snapshot: ProjectionSnapshot, _: Parameters) -> CollectionList:
    collections = {DEFAULT_COLLECTION: Collection(include=["/"])}
    collections |= snapshot.rules.settings.collections
    rows = []
    for name, collection in collections.items():
        counts = sum_class_counts(
            url_class
            for url_class in snapshot.url_classes
            if name in (DEFAULT_COLLECTION, *url_class.collections)
        )
        rows.append(CollectionRow(name, collection.include, collection.exclude, **counts))
    return CollectionList(rows)


COLLECTIONS = Report(
    description="list the collections, with their patterns and counts",
    parameter_type=Parameters,
    row_type=CollectionList,
    function=get_collections,
    template="collections.html",
    menu_label="Collections",
    has_command=False,
    rows_field="rows",
)
