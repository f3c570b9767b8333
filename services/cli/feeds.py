"""`crawlsight feed`."""

import gzip
import zlib
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..api import Client
from ..common.errors import UsageError
from .render_feeds import format_feed_result
from .terminal import print_rows

_CHUNK_BYTES = 1 << 18


def submit_feed(args: Namespace, client: Client) -> None:
    print_rows([client.submit_feed(_read_chunks(args.file))], args.json, format_feed_result)


def _read_chunks(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
