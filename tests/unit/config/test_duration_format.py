from hypothesis import given
from hypothesis import strategies as st

from crawlsight.config.units import format_duration, parse_duration


@given(st.integers(1, 10**7))
def test_a_formatted_duration_parses_to_the_same_value(seconds):
    assert parse_duration(format_duration(seconds)) == seconds
