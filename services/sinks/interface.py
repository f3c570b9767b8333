"""What a destination implements. The runner handles offsets, backfill, retries and disclosure."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from ..common.model.document import Document
from ..common.model.document_metadata import DocumentMetadata
from ..common.model.feeds import MetadataFields
from ..common.model.record import UrlRecord


class SinkUnavailableError(Exception):
    """The destination accepts no writes for now. The runner logs the message, and retries.

    Unlike `UnavailableError`, it does not restart the service.
    """


class PartialWriteError(SinkUnavailableError):
    """The destination failed some operations. Others, such as deletions, may still succeed."""


class SinkPage(NamedTuple):
    """An indexed page that has passed the access check."""

    record: UrlRecord
    # The value of `record.metadata`, which is never None here.
    metadata: DocumentMetadata
    document: Document
    # The feed's metadata, overridden by the document's own.
    metadata_fields: MetadataFields
    collections: list[str]


class SinkOperation(NamedTuple):
    """An upsert or a deletion. It may be repeated, and may delete a URL that was never written."""

    url: str
    # Never decreases for a URL, unless the store is restored from a backup.
    version: int
    # None for a deletion.
    page: SinkPage | None = None


class WriteResult(NamedTuple):
    """Acknowledges the operation on `url`."""

    url: str
    # The destination refused this page. The runner retries it hourly, and after a restart.
    is_rejected: bool = False


class Destination(NamedTuple):
    """The runner backfills all records from the store whenever any field changes."""

    # Changes when the destination is recreated.
    instance_id: str
    # Increases when a release writes different output for the same page.
    document_format: int = 1
    # The JSON-serializable values of the settings that affect the output.
    options: tuple[object, ...] = ()


class Sink(Protocol):
    """A subclass inherits no-op defaults for `find_versions`, `save_checkpoint` and `close`.

    Every method but `close` may raise SinkUnavailableError.
    """

    # The msgspec type to which the sink's configuration table is converted.
    settings_type: ClassVar[type]
    # If false, a secured page arrives as a deletion.
    include_secured: bool = False

    def __init__(self, settings: Any, store_id: str) -> None:
        """Must not contact the destination. `store_id` is unique to the crawl's store."""

    def prepare_destination(self, store_checkpoint: int) -> Destination:
        """Called every few seconds, and before each batch. Creates the destination if missing.

        If `store_checkpoint` is below the last value passed to `save_checkpoint`, the store was
        restored from a backup.
        """
        ...

    def write_operations(self, operations: Iterable[SinkOperation]) -> Iterator[WriteResult]:
        """Yields a result once each operation is durable. After an error, the rest are retried."""
        ...

    def find_versions(self, prefixes: Sequence[str]) -> dict[str, int]:
        """Maps each written URL under `prefixes` to its version, to repair a missed purge."""
        return {}

    def save_checkpoint(self, checkpoint: int) -> None:
        """Stores `checkpoint` in the destination, for `prepare_destination` to compare."""

    def close(self) -> None:
        """Releases the connections."""
