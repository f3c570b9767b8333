from hypothesis import given
from hypothesis import strategies as st

from crawlsight.config.merge import merge_edits

LINES = st.lists(st.sampled_from("abcdef"), unique=True)


@given(LINES, LINES, LINES)
def test_a_merge_keeps_what_either_side_added_or_removed(base, theirs, mine):
    merged = merge_edits(base, theirs, mine)
    added = (set(theirs) | set(mine)) - set(base)
    removed = set(base) - (set(theirs) & set(mine))
    assert sorted(merged) == sorted((set(base) | added) - removed)
