"""Compares current data with a release's. The only permitted difference is an added field."""


def find_differences(expected, actual, ignored_fields=(), path=""):
    """Yields a line for each difference. A field in `ignored_fields` only has to exist."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, expected_item in expected.items():
            if key not in actual:
                yield f"{path}/{key}: missing"
            elif key not in ignored_fields:
                yield from find_differences(
                    expected_item, actual[key], ignored_fields, f"{path}/{key}"
                )
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, items in enumerate(zip(expected, actual, strict=True)):
            yield from find_differences(*items, ignored_fields, f"{path}/{index}")
    elif expected != actual:
        yield f"{path}: expected {expected!r}, got {actual!r}"


def assert_compatible(expected, actual, ignored_fields=()):
    differences = list(find_differences(expected, actual, ignored_fields))
    assert not differences, "\n".join(differences[:30])
