"""Reads the streams of a compound file ([MS-CFB]), and writes a storage as a file of its own."""

import struct
from collections.abc import Mapping
from io import BytesIO

from olefile import OleFileIO

from ..base import ParseError
from ..decompression import SizeBudget

# Maps names to the data of streams, or to nested storages.
type Storage = Mapping[str, bytes | Storage]

DAMAGED_DETAIL = "the document is damaged or truncated"

_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_SECTOR_SIZE, _MINI_SECTOR_SIZE, _MINI_STREAM_CUTOFF, _ENTRY_SIZE = 4096, 64, 4096, 128
_FAT_SECTOR, _END_OF_CHAIN, _NONE = 0xFFFFFFFD, 0xFFFFFFFE, 0xFFFFFFFF
_STORAGE, _STREAM, _ROOT = 1, 2, 5
_HEADER_FAT_SLOTS = 109


class CompoundFile:
    """All reads consume one budget. A path has "/" between its names."""

    def __init__(self, body: bytes, max_size: int) -> None:
        # Wrapped in BytesIO, because olefile treats a short bytes object as a file name.
        self.ole = OleFileIO(BytesIO(body))
        is_truncated = len(body) % self.ole.sectorsize and self.ole.parsing_issues
        if is_truncated:
            raise ParseError("conversion_failed", DAMAGED_DETAIL)
        self._file_size = len(body)
        self._budget = SizeBudget(max_size)
        self._paths_by_parent: dict[str, list[str]] = {}
        for names in self.ole.listdir(streams=True, storages=True):
            self._paths_by_parent.setdefault("/".join(names[:-1]), []).append("/".join(names))
        self._lower_paths = {
            path.lower() for paths in self._paths_by_parent.values() for path in paths
        }

    def __contains__(self, path: str) -> bool:
        return path.lower() in self._lower_paths

    def list_storages(self, parent: str = "") -> list[str]:
        """Returns the paths of the storages in `parent` that are not empty."""
        return [
            path for path in self._paths_by_parent.get(parent, []) if path in self._paths_by_parent
        ]

    def read_stream(self, path: str) -> bytes:
        size = self.ole.get_size(path)
        # Streams are not compressed, so a size over the file's means a cycle in the sector chain.
        if size <= self._file_size:
            self._budget.consume_bytes(size)
            data: bytes = self.ole.openstream(path).read()
            if len(data) == size:
                return data
        raise ParseError("conversion_failed", DAMAGED_DETAIL)

    def export_storage(self, path: str) -> bytes:
        """Returns an embedded document as a compound file, which is what its parser takes."""
        return write_compound_file(self._read_storage(path))

    def _read_storage(self, parent: str) -> Storage:
        storage: dict[str, bytes | Storage] = {}
        for path in self._paths_by_parent.get(parent, []):
            is_stream = self.ole.get_type(path) == _STREAM
            name = path.rpartition("/")[2]
            storage[name] = self.read_stream(path) if is_stream else self._read_storage(path)
        return storage


class _SectorAllocator:
    def __init__(self, sector_size: int) -> None:
        self._sector_size = sector_size
        self.data = bytearray()
        self.next_sectors: list[int] = []

    def add_chain(self, data: bytes | bytearray) -> int:
        """Returns the first sector of `data`."""
        if not data:
            return _END_OF_CHAIN
        first_sector = len(self.next_sectors)
        self.data += data + bytes(-len(data) % self._sector_size)
        self.next_sectors += range(first_sector + 1, len(self.data) // self._sector_size)
        self.next_sectors.append(_END_OF_CHAIN)
        return first_sector

    def pack_table(self) -> bytes:
        table = struct.pack(f"<{len(self.next_sectors)}I", *self.next_sectors)
        return table + b"\xff" * (-len(table) % _SECTOR_SIZE)


class _DirectoryWriter:
    def __init__(self) -> None:
        self.sectors = _SectorAllocator(_SECTOR_SIZE)
        self.mini_sectors = _SectorAllocator(_MINI_SECTOR_SIZE)
        self.entries = [b""]  # The root comes first, and is written last.

    def add_storage(self, storage: Storage) -> int:
        """Returns the index of the entry at the top of the storage's search tree."""
        return self._add_entries(
            storage, sorted(storage, key=lambda name: (len(name), name.upper()))
        )

    def _add_entries(self, storage: Storage, names: list[str]) -> int:
        if not names:
            return _NONE
        middle = len(names) // 2
        left = self._add_entries(storage, names[:middle])
        right = self._add_entries(storage, names[middle + 1 :])
        name = names[middle]
        value = storage[name]
        if isinstance(value, bytes):
            allocator = self.mini_sectors if len(value) < _MINI_STREAM_CUTOFF else self.sectors
            start = allocator.add_chain(value)
            entry = _pack_entry(name, _STREAM, (left, right, _NONE), start, len(value))
        else:
            entry = _pack_entry(name, _STORAGE, (left, right, self.add_storage(value)), 0, 0)
        self.entries.append(entry)
        return len(self.entries) - 1


def _pack_entry(name: str, kind: int, links: tuple[int, int, int], start: int, size: int) -> bytes:
    """`links` has the indexes of the left sibling, the right sibling and the child."""
    encoded_name = name.encode("utf-16-le")
    return struct.pack(
        "<64sHBB3I36xIQ", encoded_name, len(encoded_name) + 2, kind, 1, *links, start, size
    )


def write_compound_file(storage: Storage) -> bytes:
    writer = _DirectoryWriter()
    sectors, mini_sectors = writer.sectors, writer.mini_sectors
    links = (_NONE, _NONE, writer.add_storage(storage))
    mini_stream_start = sectors.add_chain(mini_sectors.data)
    writer.entries[0] = _pack_entry(
        "Root Entry", _ROOT, links, mini_stream_start, len(mini_sectors.data)
    )
    unused_entry = struct.pack("<68x3I48x", _NONE, _NONE, _NONE)
    unused_count = -len(writer.entries) % (_SECTOR_SIZE // _ENTRY_SIZE)
    directory = b"".join(writer.entries) + unused_entry * unused_count
    directory_start = sectors.add_chain(directory)
    mini_fat = mini_sectors.pack_table()
    mini_fat_start = sectors.add_chain(mini_fat)

    # Each sector of the allocation table also has an entry for itself.
    fat_start = len(sectors.next_sectors)
    fat_count = -(-fat_start // (_SECTOR_SIZE // 4 - 1))
    sectors.next_sectors += [_FAT_SECTOR] * fat_count
    fat_slots = [*range(fat_start, fat_start + fat_count)] + [_NONE] * (
        _HEADER_FAT_SLOTS - fat_count
    )
    # Version 4.62, little-endian, with the binary logarithms of the two sector sizes.
    header = _SIGNATURE + struct.pack("<16x5H6x", 62, 4, 0xFFFE, 12, 6)
    header += struct.pack("<3I4x", len(directory) // _SECTOR_SIZE, fat_count, directory_start)
    header += struct.pack("<3I", _MINI_STREAM_CUTOFF, mini_fat_start, len(mini_fat) // _SECTOR_SIZE)
    header += struct.pack(f"<I4x{_HEADER_FAT_SLOTS}I", _END_OF_CHAIN, *fat_slots)
    return header.ljust(_SECTOR_SIZE, b"\x00") + sectors.data + sectors.pack_table()
