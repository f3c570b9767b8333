import pytest
from hypothesis import given

from crawlsight.common.policy.parameter_stripping import ParameterStripper
from tests.support.url_strategies import CANONICAL_URLS

strip_parameters = ParameterStripper([]).strip_parameters


@given(CANONICAL_URLS)
def test_stripping_is_idempotent(url):
    assert strip_parameters(strip_parameters(url)) == strip_parameters(url)


@pytest.mark.parametrize(
    ("target", "expected_target"),
    [
        ("/a?cfid=7", "/a?cfid=7"),
        ("/a?CFID=7&CFTOKEN=8&b", "/a?b"),
        ("/a?session_id=7", "/a?session_id=7"),
        ("/a;sessionid=7/b", "/a/b"),
        ("/map?utm_zone=33&utm_source=x", "/map?utm_zone=33"),
    ],
)
def test_only_unambiguous_names_are_stripped(target, expected_target):
    assert strip_parameters(f"http://h{target}") == f"http://h{expected_target}"


def test_stripping_keeps_unknown_parameters_unchanged():
    url = "http://h/a;v=1?sid=42&b&&c=%20&UTM_SOURCE=x"
    assert strip_parameters(url) == "http://h/a;v=1?sid=42&b&&c=%20"


def test_a_session_in_the_path_is_stripped():
    assert strip_parameters("http://h/(S(lit3py55t21z5v55vlm25s55))/a.aspx") == "http://h/a.aspx"
    assert strip_parameters("http://h/(S(ong))/a") == "http://h/(S(ong))/a"
