import time

from crawlsight.common.model.timestamps import parse_date


def test_a_date_without_a_zone_is_utc_in_any_local_zone(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        timestamp = parse_date("Sun Nov  6 08:49:37 1994")
    time.tzset()
    assert timestamp == 784_111_777
