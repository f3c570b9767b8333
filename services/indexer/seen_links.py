"""A cache of the links sent to the frontier. Most links on a page have been sent before."""

import mmap

from cachetools import FIFOCache

from ..common.model.events import LeaseContext

_MAX_FINGERPRINTS = 50_000
# The links are in a direct-mapped table. The low bits of a URL's hash select a slot, which holds
# the hash's high bits plus the link's rank. A later URL that selects the same slot evicts it.
_SLOT_COUNT = 1 << 22
_SLOT_MASK = _SLOT_COUNT - 1
# The rank is the depth, plus this for nofollow, so that any followable link has a lower rank.
_NOFOLLOW_RANK = _SLOT_COUNT // 2
# Changes both the slot index and the high bits.
_SECURED_SALT = _SLOT_COUNT + 1


def _allocate_slots() -> memoryview:
    """An anonymous mapping uses physical memory only for the pages that are written."""
    return memoryview(mmap.mmap(-1, 8 * _SLOT_COUNT, mmap.MAP_PRIVATE)).cast("q")


class SeenLinkCache:
    """Eviction is always safe. So is caching before a publish: a failed one discards the cache."""

    def __init__(self) -> None:
        self._scope = (0, 0)
        self._slots = _allocate_slots()
        self._fingerprints: FIFOCache[str, bool] = FIFOCache(_MAX_FINGERPRINTS)

    def begin_event(self, context: LeaseContext) -> None:
        """Empties the cache if the round or the rules version has changed."""
        scope = context.round, context.rules_version
        if scope != self._scope:
            self._scope = scope
            self._slots = _allocate_slots()
            self._fingerprints = FIFOCache(_MAX_FINGERPRINTS)

    def add_fingerprints(self, fingerprints: str) -> bool:
        """Returns whether all of the space-separated `fingerprints` are new."""
        is_unique = True
        for fingerprint in fingerprints.split():
            if fingerprint in self._fingerprints:
                is_unique = False
            else:
                self._fingerprints[fingerprint] = True
        return is_unique

    def filter_unseen(
        self,
        urls: list[str],
        depth: int,
        *,
        nofollow: bool,
        update_cache: bool,
        is_secured: bool = False,
    ) -> list[str]:
        """Returns the URLs that were never sent, or were sent only as nofollow or deeper.

        Links of secured pages are cached separately, because a public link can make a URL public.
        """
        if depth >= _NOFOLLOW_RANK:
            return urls
        salt = _SECURED_SALT if is_secured else 0
        rank = depth + _NOFOLLOW_RANK if nofollow else depth
        slots = self._slots
        unseen_urls = []
        for url in urls:
            url_hash = hash(url) ^ salt
            slot_index = url_hash & _SLOT_MASK
            high_bits = url_hash - slot_index
            # The difference is the cached rank if the slot holds this URL, or else out of range.
            if not 0 <= slots[slot_index] - high_bits <= rank:
                unseen_urls.append(url)
                if update_cache:
                    slots[slot_index] = high_bits + rank
        return unseen_urls
