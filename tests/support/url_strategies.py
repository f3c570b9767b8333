"""A Hypothesis strategy for canonical URLs with characters that need normalization."""

from hypothesis import strategies as st

from crawlsight.common.model.urls import canonicalize_url

_ESCAPES = ["%", "%2e", "%2F", "%41", "%c3", "%25", "2"]
_DELIMITERS = ["/", "..", ".", "?", "#", "&", ";", "=", "\\"]
_PARAMETERS = ["utm_a=1", ";jsessionid=1"]
_PARTS = st.sampled_from([*_ESCAPES, *_DELIMITERS, *_PARAMETERS]) | st.text(max_size=3)
CANONICAL_URLS = st.lists(_PARTS).map(lambda parts: canonicalize_url("http://h/" + "".join(parts)))
