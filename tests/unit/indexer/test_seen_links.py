"""The indexer may send a link again, but must never omit one that is new to the frontier."""

from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from crawlsight.common.model.events import LeaseContext
from crawlsight.indexer import seen_links

URLS = [f"http://h/{n}" for n in range(12)]
PAGES = st.lists(
    st.tuples(st.lists(st.sampled_from(URLS), unique=True), st.integers(0, 5), st.booleans())
)


@given(PAGES)
def test_a_new_shallower_or_followable_link_is_sent_despite_evictions(pages):
    with patch.multiple(seen_links, _SLOT_COUNT=8, _SLOT_MASK=7, _NOFOLLOW_RANK=4):
        cache, best_ranks = seen_links.SeenLinkCache(), {}
        for urls, depth, nofollow in pages:
            expected_urls = {
                url for url in urls if best_ranks.get(url, (True, 99)) > (nofollow, depth)
            }
            assert expected_urls <= set(
                cache.filter_unseen(urls, depth, nofollow=nofollow, update_cache=True)
            )
            best_ranks |= dict.fromkeys(expected_urls, (nofollow, depth))


def test_a_link_is_sent_once_in_a_round():
    cache, sent_urls = seen_links.SeenLinkCache(), []
    for round_number, depth in (1, 2), (1, 2), (1, 3), (2, 3):
        cache.begin_event(
            LeaseContext(host="http://h", lease_id=1, round=round_number, rules_version=1)
        )
        sent_urls.append(cache.filter_unseen(URLS[:1], depth, nofollow=False, update_cache=True))
    assert sent_urls == [URLS[:1], [], [], URLS[:1]]


def test_a_full_cache_evicts_only_its_oldest_fingerprint():
    with patch.object(seen_links, "_MAX_FINGERPRINTS", 3):
        cache = seen_links.SeenLinkCache()
    assert all(map(cache.add_fingerprints, ["a b", "c", "d"]))
    assert [cache.add_fingerprints(fingerprints) for fingerprints in ["b", "c d", "a"]] == [
        False,
        False,
        True,
    ]
