"""Checks the files of a Tantivy index without loading Tantivy, which has no call for this."""

import mmap
import struct
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

_SEGMENT_EXTENSIONS = ("idx", "pos", "term", "store", "fast", "fieldnorm")
# A file ends with a JSON footer, the footer's length, and a magic number.
_TRAILER = struct.Struct("<II")


class _Deletes(msgspec.Struct):
    opstamp: int


class _Segment(msgspec.Struct):
    segment_id: str
    deletes: _Deletes | None = None

    def list_file_names(self) -> list[str]:
        deletes = [f"{self.deletes.opstamp}.del"] if self.deletes else []
        stem = self.segment_id.replace("-", "")
        return [f"{stem}.{extension}" for extension in (*_SEGMENT_EXTENSIONS, *deletes)]


class _Manifest(msgspec.Struct):
    segments: list[_Segment]
    opstamp: int


class _Footer(msgspec.Struct):
    crc: int


def is_index_intact(directory: Path, committed_opstamp: int, *, verify_all: bool) -> bool:
    """Whether the index has all that was committed up to `committed_opstamp`.

    A segment file never changes after the manifest lists it. Without `verify_all`, only a file
    modified later than the manifest has its checksum verified.
    """
    manifest_file = directory / "meta.json"
    try:
        listed_at = manifest_file.stat().st_mtime_ns
        manifest_json = manifest_file.read_bytes()
        manifest = msgspec.json.decode(manifest_json, type=_Manifest)
    except FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeError:
        return False
    files = [directory / name for each in manifest.segments for name in each.list_file_names()]
    try:
        suspect_files = [f for f in files if verify_all or f.stat().st_mtime_ns > listed_at]
        has_valid_checksums = all(map(_has_valid_checksum, suspect_files))
    except FileNotFoundError:
        # A merge deletes its input files after it has replaced the manifest.
        return manifest_file.exists() and manifest_file.read_bytes() != manifest_json
    if suspect_files and has_valid_checksums:
        manifest_file.touch()  # So that a copied directory is verified only once.
    return has_valid_checksums and manifest.opstamp >= committed_opstamp


def _has_valid_checksum(path: Path) -> bool:
    with (
        suppress(ValueError, struct.error),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        footer_size, _ = _TRAILER.unpack(content[-_TRAILER.size :])
        footer_start = -_TRAILER.size - footer_size
        footer = msgspec.json.decode(content[footer_start : -_TRAILER.size], type=_Footer)
        return zlib.crc32(memoryview(content)[:footer_start]) == footer.crc
    return False
