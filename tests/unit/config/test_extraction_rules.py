import pytest

from crawlsight.config import loader


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        ('content_selector = "p"', r"extraction\[1\]: url_pattern is missing"),
        ('url_pattern = ""', "matches no URL"),
        ('url_pattern = "regexp:("', r"extraction\[1\].url_pattern: "),
        ('url_pattern = "/"\ncontent_selector = "p >"', "content_selector: 'p >' is not a valid"),
        ('url_pattern = "/"\nexclude_selectors = ["a[b"]', r"exclude_selectors: 'a\[b' is not"),
        ('url_pattern = "/"\nexclude_selectors = ["p /*", "a"]', "ends in an open comment"),
        ('url_pattern = "/"\nfields = { owner = "@content" }', "fields.owner: '' is not a valid"),
        ('url_pattern = "/"\nfields = { "a b" = "p" }', "'a b' is not a name"),
    ],
)
def test_an_invalid_rule_is_rejected_with_its_key(tmp_path, lines, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        loader.parse_configuration(f"[[extraction]]\n{lines}", tmp_path)
