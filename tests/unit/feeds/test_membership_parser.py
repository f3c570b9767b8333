"""The grammar of group feeds."""

import pytest

from crawlsight.common.policy.feeds.grammar import MalformedFeedError
from crawlsight.feeds.feed_parser import FeedParser
from crawlsight.feeds.spool import FeedSpool

GROUP = '<principal scope="GROUP">hr</principal>'


@pytest.mark.parametrize(
    ("membership", "message"),
    [
        ("", "must start with one"),
        (GROUP + GROUP, "must start with one"),
        ('<principal scope="user">amy</principal>', "must start with one"),
        (f"<members>{GROUP}</members>{GROUP}", "must start with one"),
        (f"{GROUP}<members><principal>amy</principal></members>", "has no scope"),
        (
            f'{GROUP}<members><principal scope="user" access="deny">a</principal></members>',
            "access",
        ),
        (f"{GROUP}<member/>", "did you mean members"),
        ('<record url="x:a"/>', "belongs in <group>"),
    ],
)
def test_a_malformed_group_feed_is_rejected(membership, message):
    parser = FeedParser(FeedSpool(), 1000)
    with pytest.raises(MalformedFeedError, match=message):
        parser.parse_chunk(f"<xmlgroups><membership>{membership}</membership></xmlgroups>".encode())
        parser.close()
