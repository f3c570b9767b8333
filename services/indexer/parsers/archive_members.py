"""Extracts the members of zip, tar and compressed files: one level, in memory.

An archive is unpacked completely before any member is returned, so one that exceeds a limit yields
no members.
"""

import posixpath
import re
import struct
import tarfile
from collections import Counter
from contextlib import suppress
from datetime import datetime
from io import BytesIO
from zipfile import ZipFile, ZipInfo

from ...common.model.timestamps import to_timestamp
from .base import ArchiveLimits, ArchiveMember, ParseError
from .decompression import SizeBudget, decompress_layer, read_zip_entry
from .media_types import GZIP, TAR
from .registry import load_parser_table

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_TAR_NAME = re.compile(r"\.(tar\.\w+|tgz)$", re.IGNORECASE)
_TAR_OVERHEAD = 4 * tarfile.BLOCKSIZE  # A member's header, extended header and padding.
_MAX_TIMESTAMP = 253402300799  # The end of the year 9999, the last date that can be formatted.
_UTF8_NAME_FLAG = 0x800


def read_zip(archive: ZipFile, limits: ArchiveLimits) -> list[ArchiveMember]:
    entries = [info for info in archive.infolist() if _is_indexable_entry(info)]
    _check_member_count(len(entries), limits)
    budget = SizeBudget(limits.max_size)
    budget.check_size(sum(info.file_size for info in entries))
    path_allocator, members = _PathAllocator(), []
    for info in entries:
        body, member_error = b"", None
        try:
            body = read_zip_entry(archive, info, budget)
        except ParseError as error:
            if error.reason == "too_large":
                raise
            member_error = error
        members.append(
            ArchiveMember(
                path_allocator.allocate_path(_decode_zip_name(info)),
                body,
                _get_zip_timestamp(info),
                member_error,
            )
        )
    return _raise_if_all_failed(members)


def read_tar(body: bytes, limits: ArchiveLimits) -> list[ArchiveMember]:
    budget, path_allocator = SizeBudget(limits.max_size), _PathAllocator()
    members: list[ArchiveMember] = []
    with tarfile.open(fileobj=BytesIO(body), mode="r:", encoding="utf-8", errors="replace") as tar:
        for info in tar:
            if info.size < 0 or tar.offset <= info.offset:  # tarfile would loop forever.
                raise tarfile.ReadError("negative size")
            if not info.isreg() or _is_macos_metadata(info.name):
                continue
            _check_member_count(len(members) + 1, limits)
            budget.consume_bytes(info.size)  # For a sparse file, this is the size with its holes.
            path = path_allocator.allocate_path(info.name)
            modified_at = float(info.mtime) if 0 < info.mtime <= _MAX_TIMESTAMP else None
            if tar.offset > len(body):
                member_error = ParseError("conversion_failed", "the archive ends inside this file")
                return _raise_if_all_failed(
                    [*members, ArchiveMember(path, b"", modified_at, member_error)]
                )
            stream = tar.extractfile(info)
            members.append(ArchiveMember(path, stream.read() if stream else b"", modified_at))
        # tarfile treats a corrupt header as the end, which would hide the members after it.
        if any(body[tar.offset : tar.offset + tarfile.BLOCKSIZE]):
            raise tarfile.ReadError("damaged header")
    return members


def read_compressed(
    body: bytes, media_type: str, name: str, limits: ArchiveLimits
) -> list[ArchiveMember]:
    """Returns the members of a compressed tar, or else the file as a single member."""
    tar_overhead = limits.max_members * _TAR_OVERHEAD + tarfile.RECORDSIZE
    data = decompress_layer(
        body, media_type, SizeBudget(limits.max_size, min(tar_overhead, limits.max_size * 8))
    )
    # Tar files older than POSIX have no magic bytes.
    has_tar_signature = load_parser_table().match_signature(data) == TAR
    if has_tar_signature or (_TAR_NAME.search(name) and tarfile.is_tarfile(BytesIO(data))):
        return read_tar(data, limits)
    _check_member_count(1, limits)
    SizeBudget(limits.max_size).check_size(len(data))
    path = _PathAllocator().allocate_path(_COMPRESSED_SUFFIX.sub("", posixpath.basename(name)))
    timestamp = int.from_bytes(body[4:8], "little") if media_type == GZIP else 0
    return [ArchiveMember(path, data, float(timestamp) or None)]


class _PathAllocator:
    """Assigns each member a safe and unique path, deterministically."""

    def __init__(self) -> None:
        self._use_counts: Counter[str] = Counter()

    def allocate_path(self, name: str) -> str:
        preferred_path = path = "/".join(_split_path(name)) or "unnamed"
        stem, extension = posixpath.splitext(preferred_path)
        while path in self._use_counts:
            self._use_counts[preferred_path] += 1
            path = f"{stem}~{self._use_counts[preferred_path]}{extension}"
        self._use_counts[path] = 1
        return path


def _split_path(name: str) -> list[str]:
    parts = _CONTROL_CHARACTERS.sub("", name).replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".", "..")]


def _is_macos_metadata(name: str) -> bool:
    return any(part in ("__MACOSX", ".DS_Store") or part[:2] == "._" for part in _split_path(name))


def _is_indexable_entry(info: ZipInfo) -> bool:
    unix_file_type = (
        info.external_attr >> 28
    )  # 8 is a regular file; 0 means that no mode was stored.
    name = info.filename
    return (
        unix_file_type in (0, 8) and not name.endswith(("/", "\\")) and not _is_macos_metadata(name)
    )


def _decode_zip_name(info: ZipInfo) -> str:
    if not info.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeError):  # Many Unix tools write UTF-8 without setting the flag.
            return info.filename.encode("cp437").decode()
    return info.filename


def _get_zip_timestamp(info: ZipInfo) -> float | None:
    # The plain date is local time in an unknown zone; the "UT" extra field is exact.
    with suppress(struct.error):
        tag, _, flags, timestamp = struct.unpack_from("<2sHBI", info.extra)
        if tag == b"UT" and flags & 1:
            return float(timestamp) or None
    with suppress(ValueError):
        if info.date_time != (1980, 1, 1, 0, 0, 0):  # This value means "no date".
            return to_timestamp(datetime(*info.date_time))
    return None


def _check_member_count(count: int, limits: ArchiveLimits) -> None:
    if count > limits.max_members:
        detail = f"the archive has more than {limits.max_members} files (max_archive_members)"
        raise ParseError("too_large", detail)


def _raise_if_all_failed(members: list[ArchiveMember]) -> list[ArchiveMember]:
    """Returns `members`, unless each one has an error."""
    errors = [member.error for member in members if member.error]
    if errors and len(errors) == len(members):
        raise errors[0]
    return members
