"""Unwraps the files that Office embeds as OLE objects."""

import struct


def read_packager_file(data: bytes) -> tuple[str, bytes]:
    """Returns the name and the body of a file that Windows' Object Packager wrapped."""
    label, _, remainder = data[2:].split(b"\x00", 2)
    (temporary_path_size,) = struct.unpack_from("<4xI", remainder)
    (size,) = struct.unpack_from("<I", remainder, 8 + temporary_path_size)
    start = 12 + temporary_path_size
    return label.decode("cp1252", "replace"), remainder[start : start + size]
