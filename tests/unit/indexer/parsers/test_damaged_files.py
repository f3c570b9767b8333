"""A damaged file gives text or a clear error, and never an exception."""

import random

import msgspec
import pytest

from tests.support.documents import build_docx
from tests.support.formats import RTF, build_eml, build_epub, build_msg
from tests.support.parsing import parse_response

FILES = {
    "a.rtf": RTF,
    "a.epub": build_epub(),
    "a.eml": build_eml("text", [("a.docx", build_docx("memo"))], html="<p>text"),
    "a.msg": build_msg({"__substg1.0_1000001E": b"text"}),
    "a.json": b'{"title": "a", "items": [1, 2.5, {"b": "\\u00e9"}]}',
    "a.xml": b'<?xml version="1.0"?><d k="v"><title>a</title><p>b &amp; <i>c</i></p></d>',
}
REASONS = {"conversion_failed", "too_large", "unsupported_type"}


def damage_bytes(body, generator):
    damaged = bytearray(body)
    for _ in range(generator.randint(1, 8)):
        damaged[generator.randrange(len(damaged))] = generator.randrange(256)
    is_truncated = generator.random() < 0.3
    return bytes(damaged[: generator.randrange(1, len(damaged))] if is_truncated else damaged)


# Far above the time of a passing run, so only a hang exceeds it.
@pytest.mark.timeout(60)
@pytest.mark.parametrize("name", FILES)
def test_damaged_file_yields_text_or_an_error(name):
    generator = random.Random(name)
    errors = []
    for _ in range(100):
        result = parse_response(damage_bytes(FILES[name], generator), f"/{name}")
        # A lone surrogate would fail the encoding that carries a result out of the sandbox.
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(result), type=type(result)) == result
        errors += [result.error] if result.error else []
    assert all(error.reason in REASONS and error.detail for error in errors)
