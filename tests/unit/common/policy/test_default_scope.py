from crawlsight.common.policy.scope import DefaultScope, is_under_prefix


def test_lookup_among_many_prefixes_of_one_host_equals_a_linear_search():
    prefixes = [f"https://a.test/{path}/" for path in ("x/y", "x", "x/y/z", "p//q", *range(20))]
    scope = DefaultScope(prefixes, {})
    for path in "x", "x?a/", "x/y", "x/y/z/1", "xy", "7/", "77/", "", "p//q/r", "p/q/", "?/x/":
        url = f"https://a.test/{path}"
        matches = (prefix for prefix in prefixes if is_under_prefix(url, prefix))
        assert scope.find_prefix(url) == next(matches, None)
