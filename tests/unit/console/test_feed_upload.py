"""The content_type encodings in which a feed is posted."""

import gzip
from itertools import batched
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlsight.common.policy.feeds.grammar import MalformedFeedError
from crawlsight.console.feed_upload import FeedUpload
from tests.support.feeds import encode_multipart

FORM_ENCODERS = {
    "multipart/form-data; boundary=<<": encode_multipart,
    "application/x-www-form-urlencoded": lambda fields: urlencode(fields).encode(),
}


@given(st.data(), st.binary(max_size=200), st.sampled_from(list(FORM_ENCODERS)), st.booleans())
def test_a_posted_form_gives_its_fields_in_any_order_and_split(data, xml, content_type, is_gzipped):
    fields = [("datasource", b"a b"), ("feedtype", b"full"), ("data", xml + b"&=%+")]
    body = FORM_ENCODERS[content_type](data.draw(st.permutations(fields)))
    encoded_body = gzip.compress(body) if is_gzipped else body
    chunks = map(bytes, batched(encoded_body, data.draw(st.integers(1, 50)), strict=False))
    upload = FeedUpload(chunks, content_type, "gzip" if is_gzipped else "")
    assert b"".join(upload.read_xml()) == xml + b"&=%+"
    assert upload.fields == {"datasource": "a b", "feedtype": "full"}


def test_a_form_that_is_truncated_or_has_no_data_is_rejected():
    content_type = next(iter(FORM_ENCODERS))
    complete_body = encode_multipart([("data", b"<gsafeed/>"), ("feedtype", b"incremental")])
    for body, encoding, cause in [
        (complete_body[:-20], "", "cut off"),
        (gzip.compress(complete_body)[:-4], "gzip", "cut off"),
        (encode_multipart([("feedtype", b"full")]), "", "no field named data"),
    ]:
        with pytest.raises(MalformedFeedError, match=cause):
            list(FeedUpload(iter([body]), content_type, encoding).read_xml())
