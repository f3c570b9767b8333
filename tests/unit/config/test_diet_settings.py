"""Adding the diet's findings to a configuration file."""

import codecs

import pytest

from crawlsight.common.errors import CrawlsightError, UsageError
from crawlsight.config import loader
from crawlsight.config.diet_settings import add_findings, write_findings

PATTERN = r"regexp:^http://a\.test/it's/[0-9]+\?(?:.*&)?nav="


def create_finding(setting, value, crawler="default", safe=True):
    return {"setting": setting, "value": value, "crawler": crawler, "safe": safe}


FINDINGS = [
    create_finding("do_not_crawl", PATTERN),
    create_finding("do_not_crawl", "^http://a.test/bridge/", safe=False),
    create_finding("strip_parameters", "visit"),
    create_finding("duplicate_hosts", {"a.test": ["mirror.test"]}),
]
LAYOUTS = {
    "no keys": '# Ours\nstart_urls = ["a.test"]  # note\n\n# People\n[collections.hr]\n',
    "one line": 'do_not_crawl = ["/old/"] # note\nstrip_parameters = []',
    "many lines": 'do_not_crawl = [\n  # Ours\n  "/old/",  # note\n  "/older/" # last\n]\n',
    "pasted list": "do_not_crawl = '''\n# Ours\n/old/\n''' # note\nstrip_parameters = 'ref'\n",
    "tables only": '# Ours\n[duplicate_hosts]\n"http://A.test/" = ["b.test"] # note\n',
    "inline table": 'duplicate_hosts = { "c.test" = ["d.test"] } # note\n',
    "dotted keys": 'crawlers.wiki.start_urls = ["b.test"] # note\nhost_load = 2\n',
    "inline crawler": '[crawlers]\nwiki = { start_urls = ["b.test"] } # note\n',
    "empty": "",
}


@pytest.mark.parametrize(("bom", "newline"), [(b"", "\n"), (codecs.BOM_UTF8, "\r\n")])
@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_rules_are_added_and_the_rest_of_the_file_is_kept(tmp_path, text, bom, newline):
    path = tmp_path / "crawlsight.toml"
    path.write_bytes(bom + text.replace("\n", newline).encode())
    path.chmod(0o640)
    before = loader.load_configuration(path).settings
    returned = write_findings(path, FINDINGS)

    data, after = path.read_bytes(), loader.load_configuration(path).settings
    assert after == returned == add_findings(before, FINDINGS)
    old, new = before.crawlers["default"], after.crawlers["default"]
    assert new.do_not_crawl == [*old.do_not_crawl, PATTERN]
    assert new.strip_parameters == [*old.strip_parameters, "visit"]
    assert after.duplicate_hosts["a.test"][-1] == "mirror.test"
    for comment in ("# Ours", "# note", "# last", f"# People{newline}[collections.hr]"):
        assert (comment.encode() in data) == (comment.replace(newline, "\n") in text)
    assert data.startswith(bom) and path.stat().st_mode & 0o777 == 0o640
    assert "\n" not in text or data.count(b"\n") == data.count(newline.encode())
    write_findings(path, FINDINGS)
    assert path.read_bytes() == data and list(tmp_path.iterdir()) == [path]


def test_a_rule_applies_only_to_the_crawler_of_its_finding(tmp_path):
    path = tmp_path / "crawlsight.toml"
    path.write_text(
        'do_not_crawl = ["/old/"]\n[crawlers.a]\n[crawlers.b]\ndo_not_crawl = []\n[crawlers.c]\n'
    )
    findings = [create_finding("do_not_crawl", "/x/", name) for name in "ab"]
    write_findings(path, [*findings, create_finding("strip_parameters", "id")])
    crawlers = loader.load_configuration(path).settings.crawlers
    lists = {
        name: (crawler.do_not_crawl, crawler.strip_parameters) for name, crawler in crawlers.items()
    }
    assert lists == {
        "default": (["/old/"], ["id"]),
        "a": (["/old/", "/x/"], []),
        "b": (["/x/"], []),
        "c": (["/old/"], []),
    }


def test_a_missing_file_is_created_through_a_symlink_and_an_invalid_one_is_unchanged(tmp_path):
    link, path = tmp_path / "link.toml", tmp_path / "crawlsight.toml"
    link.symlink_to(path)
    write_findings(link, FINDINGS)
    assert link.is_symlink()
    assert loader.load_configuration(path).settings.crawlers["default"].do_not_crawl == [PATTERN]
    with pytest.raises(UsageError, match="no crawler wiki"):
        write_findings(path, [create_finding("do_not_crawl", "/x/", "wiki")])
    path.write_text("do_not_crawl = [")
    with pytest.raises(UsageError, match="not valid TOML"):
        write_findings(path, FINDINGS)
    assert path.read_text() == "do_not_crawl = ["
    with pytest.raises(CrawlsightError, match="Could not write"):
        write_findings(tmp_path / "nowhere" / "crawlsight.toml", FINDINGS)
