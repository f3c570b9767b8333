import gzip
import struct
import tarfile
import zipfile
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlsight.indexer.parsers.base import ArchiveLimits, ArchiveMember, ParseError
from tests.support.documents import build_tar, build_zip
from tests.support.parsing import parse_binary_file

LIMITS = ArchiveLimits(max_size=10_000, max_members=10)
METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
BUILDERS = {f"zip{method}": partial(build_zip, compression=method) for method in METHODS}
BUILDERS |= {f"tar{kind}": partial(build_tar, compression=kind) for kind in ("", "gz", "bz2", "xz")}
parametrize_formats = pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)


def list_members(body, path="/archive"):
    return parse_binary_file(body, LIMITS, path).members


def get_error_reason(body):
    with pytest.raises(ParseError) as raised:
        list_members(body)
    return raised.value.reason


@parametrize_formats
def test_members_are_extracted_without_macos_metadata(build):
    inner = build_zip({"deep": b"x"})
    files = {"a.txt": b"one", "папка/b.zip": inner, "empty": b""}
    macos_metadata = {"__MACOSX/a.txt": b"x", "._a.txt": b"x"}
    assert list_members(build(files | macos_metadata)) == [
        ArchiveMember(*file, 1709634030) for file in files.items()
    ]


@parametrize_formats
def test_paths_are_safe_and_unique(build):
    names = ["/a.txt", "../a.txt", "a~2.txt", "./x//..\\a.txt", "..", "a\n.txt"]
    paths = [member.path for member in list_members(build(dict.fromkeys(names, b"x")))]
    assert paths == ["a.txt", "a~2.txt", "a~2~2.txt", "x/a.txt", "unnamed", "a~3.txt"]


@parametrize_formats
def test_limits_are_exact(build):
    full = {str(index): bytes(1000) for index in range(10)}
    assert len(list_members(build(full))) == 10
    assert get_error_reason(build(full | {"0": bytes(1001)})) == "too_large"
    assert get_error_reason(build(full | {"extra": b""})) == "too_large"


@pytest.mark.parametrize("method", METHODS)
def test_zip_that_understates_its_size(method):
    body = bytearray(build_zip({"bomb": bytes(1_000_000)}, method))
    struct.pack_into("<I", body, 22, 10)
    struct.pack_into("<I", body, body.rindex(b"PK\x01\x02") + 24, 10)
    assert get_error_reason(bytes(body)) == "too_large"


def test_only_regular_files_are_members():
    tarred, zipped = BytesIO(), BytesIO()
    with tarfile.open(fileobj=tarred, mode="w") as archive:
        for kind in (tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE):
            info = tarfile.TarInfo("entry")
            info.type = kind
            archive.addfile(info)
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.mkdir("directory")
        link = zipfile.ZipInfo("link")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "target")
    assert list_members(tarred.getvalue()) == list_members(zipped.getvalue()) == []


def test_an_encrypted_member_does_not_fail_the_others():
    valid_member, encrypted_member = list_members(
        (Path(__file__).parent / "samples/mixed.zip").read_bytes()
    )
    assert (valid_member.body, valid_member.error) == (b"open words\n", None)
    assert encrypted_member.body == b""
    assert "password" in encrypted_member.error.detail


def test_a_corrupt_member_does_not_fail_the_others():
    body = build_zip({"a": b"first", "b": b"second"}, zipfile.ZIP_STORED).replace(
        b"first", b"fir5t"
    )
    corrupt_member, valid_member = list_members(body)
    assert (corrupt_member.error.reason, valid_member.body) == ("conversion_failed", b"second")
    assert get_error_reason(body.replace(b"second", b"5econd")) == "conversion_failed"


def test_a_corrupt_tar_reports_conversion_failed():
    body = build_tar({"a": b"first", "b": bytes(2000)})
    valid_member, truncated_member = list_members(body[:2000])
    assert (valid_member.body, truncated_member.error.reason) == (b"first", "conversion_failed")
    assert get_error_reason(body[:1024] + b"?" + body[1025:]) == "conversion_failed"


def test_a_gzip_file_is_a_single_member():
    body = gzip.compress(b"words", mtime=5)
    assert list_members(body, "/files/notes.txt.gz") == [ArchiveMember("notes.txt", b"words", 5)]
    assert get_error_reason(body[:-3]) == "conversion_failed"
    assert get_error_reason(gzip.compress(bytes(10_001))) == "too_large"
    assert get_error_reason(gzip.compress(bytes(1_000_000))) == "too_large"


@parametrize_formats
@settings(derandomize=True, deadline=None, max_examples=40)
@given(position=st.integers(0, 2000), value=st.integers(0, 255), is_truncated=st.booleans())
def test_a_mutated_archive_yields_members_or_a_parse_error(build, position, value, is_truncated):
    body = bytearray(build({"a.txt": b"one" * 50, "b/c.txt": b"two"}))
    position %= len(body)
    body[position : None if is_truncated else position + 1] = [value]
    with suppress(ParseError):
        assert all(member.path for member in list_members(bytes(body)))
