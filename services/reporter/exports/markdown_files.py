"""A document as a Markdown file with YAML front matter, and an archive of such files."""

import hashlib
import json
import re
import tarfile
import time
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from msgspec import to_builtins

from .document_rows import DocumentRow

# Every file starts with this, followed by its URL as a JSON string.
FILE_PREFIX = "---\nurl: "

_MAX_SLUG_LENGTH = 70
_HASH_LENGTH = 24
_OMITTED_FIELDS = ("action", "text", "markdown", "headings")
# A JSON value is a YAML value, once the characters that YAML forbids or folds are escaped. The
# last alternative is for readers that end the front matter at the next three hyphens.
_ESCAPED_CHARACTERS = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|(?<=--)-")
# YAML needs an explicit key indicator beyond 1024 characters.
_MAX_IMPLICIT_KEY_LENGTH = 1000
_GZIP_WINDOW_BITS = 16 + zlib.MAX_WBITS


def build_file_name(url: str) -> str:
    """The name has only lower-case ASCII letters, digits and hyphens before its extension."""
    location = unicodedata.normalize("NFKD", unquote(url.split("://", 1)[-1]))
    words = re.findall(r"[a-z0-9]+", location.encode("ascii", "ignore").decode().lower())
    # The end of a long URL tells more than its start.
    slug = "-".join(words)[-_MAX_SLUG_LENGTH:].lstrip("-") or "document"
    return f"{slug}-{hashlib.sha256(url.encode()).hexdigest()[:_HASH_LENGTH]}.md"


def encode_markdown_file(document: DocumentRow) -> bytes:
    fields = to_builtins(document)
    metadata = fields.pop("metadata")
    lines = [
        f"{name}: {_format_value(value)}"
        for name, value in fields.items()
        if name not in _OMITTED_FIELDS
    ]
    lines.append("metadata:" if metadata else "metadata: {}")
    for name, values in metadata.items():
        key = _format_value(name)
        if len(key) > _MAX_IMPLICIT_KEY_LENGTH:
            key = f"? {key}\n  "
        lines.append(f"  {key}: {_format_value(values)}")
    return "\n".join(["---", *lines, "---", "", document.markdown, ""]).encode()


def _format_value(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return _ESCAPED_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def generate_markdown_archive(documents: Iterable[DocumentRow]) -> Iterator[bytes]:
    """Yields a .tar.gz. ZipFile and TarFile would keep an entry for each file in memory."""
    compressor = zlib.compressobj(wbits=_GZIP_WINDOW_BITS)
    for document in documents:
        content = encode_markdown_file(document)
        member = tarfile.TarInfo(build_file_name(document.url))
        member.size, member.mtime = len(content), int(time.time())
        member.mode = 0o600 if document.secured else 0o644
        padding = bytes(-len(content) % tarfile.BLOCKSIZE)
        chunk = compressor.compress(member.tobuf() + content + padding)
        if chunk:
            yield chunk
    yield compressor.compress(bytes(2 * tarfile.BLOCKSIZE)) + compressor.flush()
