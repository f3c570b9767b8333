"""Content encodings: complete streams decode, truncation is detected, and bombs are stopped."""

import gzip
import random
import tracemalloc
import zlib
from compression import zstd

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlsight.fetcher.transport.decoding import decode_body
from crawlsight.fetcher.transport.errors import FetchCancelledError
from crawlsight.fetcher.transport.memory_budget import MemoryBudget
from tests.support.fetching import Session
from tests.support.site import MockResponse

ENCODERS = {
    "gzip": ("gzip", gzip.compress),
    "zlib": ("deflate", zlib.compress),
    "raw deflate": ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    "brotli": ("br", lambda data: brotli.compress(data, quality=4)),
    "zstd": ("zstd", zstd.compress),
    "stacked": ("GZIP, br", lambda data: brotli.compress(gzip.compress(data), quality=4)),
}
TEXT = " ".join(map(str, range(5000))).encode()
parametrize_encoders = pytest.mark.parametrize(
    ("coding", "encode"), ENCODERS.values(), ids=ENCODERS
)


def decode_in_chunks(data, coding, chunk_size):
    chunks = (data[start : start + chunk_size] for start in range(0, len(data), chunk_size))
    return b"".join(decode_body(chunks, coding.lower().split(", "), iter))


def serve_encoded(serve_site, coding, body):
    return serve_site({"/": MockResponse(body, headers={"Content-Encoding": coding})}) / ""


@parametrize_encoders
@settings(max_examples=30)
@given(
    seed=st.integers(),
    size=st.sampled_from([0, 1, 999, 65_536, 65_537, 131_072, 400_000]),
    chunk_size=st.sampled_from([1, 7, 5000, 10**6]),
    kept_fraction=st.floats(0, 1, exclude_max=True),
)
def test_only_a_complete_stream_decodes(coding, encode, seed, size, chunk_size, kept_fraction):
    expected = (random.Random(seed).randbytes(500) * 800)[:size]
    encoded = encode(expected)
    assert decode_in_chunks(encoded, coding, chunk_size) == expected
    truncated_size = int(len(encoded) * kept_fraction)
    if truncated_size:
        with pytest.raises(EOFError):
            decode_in_chunks(encoded[:truncated_size], coding, chunk_size)


@pytest.mark.parametrize("coding", ["gzip", "zstd"])
@pytest.mark.parametrize("chunk_size", [1, 100, 10**6])
def test_every_member_of_a_stream_is_read(coding, chunk_size):
    member = ENCODERS[coding][1](TEXT * 4)
    assert decode_in_chunks(member + member + b"\0\0\n", coding, chunk_size) == TEXT * 8
    with pytest.raises(EOFError):
        decode_in_chunks(member + member[:50], coding, chunk_size)


@parametrize_encoders
def test_each_outcome_of_an_encoded_response(serve_site, coding, encode):
    session, encoded = Session(), encode(TEXT)
    assert session.fetch_body(serve_encoded(serve_site, coding, encoded)) == TEXT
    assert session.fetch_body(serve_encoded(serve_site, coding, b"")) == b""
    assert session.fetch_reason(serve_encoded(serve_site, coding, encoded[:-9])) == "truncated"
    assert (
        session.fetch_reason(serve_encoded(serve_site, coding, b"\xff" * 99)) == "conversion_failed"
    )


@parametrize_encoders
def test_a_bomb_is_stopped_near_the_size_limit(serve_site, coding, encode):
    url = serve_encoded(serve_site, coding, encode(bytes(30_000_000)))
    session = Session(max_download_size=500_000)
    tracemalloc.start()
    try:
        assert session.fetch_reason(url) == "too_large"
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


def test_a_bomb_that_decodes_to_nothing_is_stopped(serve_site):
    url = serve_encoded(serve_site, "gzip, gzip", gzip.compress(gzip.compress(b"") * 100_000))
    assert Session(max_download_size=100_000).fetch_reason(url) == "too_large"


def test_the_memory_budget_admits_a_few_fetches_past_its_limit():
    budget = MemoryBudget(max_bytes=100)
    assert [budget.reserve_bytes(owner, 60, 0) for owner in range(7)] == [True] * 5 + [False] * 2
    assert budget.reserve_bytes(1, 10**9, 0) and budget.reserve_bytes(0, 100, 0)
    budget.release_bytes(0)
    assert budget.reserve_bytes(5, 60, 0) and not budget.reserve_bytes(6, 60, 0)
    budget.release_bytes(1)
    assert budget.reserve_bytes(6, 60, 0)


def test_a_fetch_that_runs_out_of_time_waiting_for_memory_has_no_outcome(serve_site):
    site, session = serve_site({"/large": "x" * 300_000, "/small": "x"}), Session(timeout=1)
    session.resources.memory = MemoryBudget(max_bytes=0)
    for owner in range(4):
        assert session.resources.memory.reserve_bytes(owner, 1, 0)
    assert session.fetch_body(site / "small") == b"x"
    with pytest.raises(FetchCancelledError):
        session.fetch_response(site / "large")
