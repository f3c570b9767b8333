"""Userinfo in a URL or a pattern is detected, and other uses of @ are preserved."""

import pytest

from crawlsight.common.policy.userinfo import contains_password, strip_password, strip_userinfo


@pytest.mark.parametrize("password", ["pw", "123", "p@w", "p/w", "p?w", "p#w", "p w", ".pw"])
def test_password_with_special_characters_is_stripped(password):
    url = f"smb://amy:{password}@h/a:b@c"
    assert contains_password(url)
    assert (strip_password(url), strip_userinfo(url)) == ("smb://amy@h/a:b@c", "smb://h/a:b@c")


@pytest.mark.parametrize(
    "text",
    [
        "https://h:8080/@x",
        "https://h:8080?to=a@b",
        "http://[::1]/@x",
        "file:///C:/a@b",
        "h:*/@x",
        r"regexp:https?://h:\d+/@x",
        "contains:a@b",
    ],
)
def test_at_sign_outside_userinfo_is_preserved(text):
    assert not contains_password(text)
    assert strip_password(text) == strip_userinfo(text) == text


def test_strip_password_ignores_urns_and_nested_urls():
    for key in "urn:x:a@b", "https://h/?next=//a:b@c/":
        assert strip_password(key) == key
