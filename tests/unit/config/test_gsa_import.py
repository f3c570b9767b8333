"""The configuration that is imported from an appliance's export loads and is equivalent."""

import json
import random
import re
import tomllib
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import pytest

from crawlsight.admin import rule_versions
from crawlsight.common.errors import UsageError
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.config import gsa_export, loader
from crawlsight.config.gsa_import import import_export

SAMPLE_PATH = Path(__file__).parent / "samples/export.xml"
SAMPLE_XML = SAMPLE_PATH.read_text("utf-8")


@pytest.fixture
def import_xml(tmp_path):
    def import_content(content):
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / "export.xml"
        path.write_bytes(data)
        return import_export(path)

    return import_content


def build_export(collections=(), **lists):
    def format_lists(lists):
        return "".join(f"<{name}>{escape(text)}</{name}>" for name, text in lists.items())

    collection_elements = "".join(
        f"<collection Name={quoteattr(name)}>{format_lists(collection_lists)}</collection>"
        for name, collection_lists in collections
    )
    sections = f"<globalparams>{format_lists(lists)}</globalparams>"
    sections += f"<collections>{collection_elements}</collections>"
    return f"<eef><config>{sections}</config></eef>"


def compile_policy(result):
    settings = loader.parse_configuration(result["toml"], Path()).settings
    return CrawlPolicy(rule_versions.propose_rules(None, settings))


def test_rules_are_equivalent_and_omissions_are_listed(import_xml):
    result = import_xml(SAMPLE_XML)
    policy = compile_policy(result)
    for url, reason in {
        "https://www.example.com/a.doc": None,
        "https://example.com/private/a": "out_of_scope",
        "https://elsewhere.example.org/": "out_of_scope",
        "https://example.com/a.BAK": "do_not_crawl",
        "https://example.com/?nav=a&b": "do_not_crawl",
    }.items():
        _, rejection = policy.check_admission(url, 0)
        assert (rejection and rejection.reason) == reason, url
    assert policy.list_collections("https://example.com/docs/hr/a") == [
        "default_collection",
        "hr",
    ]
    assert policy.list_collections("https://example.com/docs/hr/a.pdf") == ["default_collection"]
    assert [(row["line"], row["section"], row["value"]) for row in result["not_carried_over"]] == [
        (9, "globalparams/start_urls", "smb://files.example.com/share/"),
        (10, "globalparams/start_urls", "https://elsewhere.example.org/"),
        (15, "globalparams/good_urls", "smb://files.example.com/share/"),
        (21, "globalparams/bad_urls", "regexpIgnoreCare:draft"),
        (23, "globalparams/proxy_config", ""),
        (37, "ldap", ""),
    ]
    assert "hunter2" not in json.dumps(result)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + SAMPLE_XML.replace("\n", "\r\n"),
        SAMPLE_XML.replace("UTF-8", "UTF-16").encode("utf-16"),
        SAMPLE_XML.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        SAMPLE_XML.replace("good_urls", "Good_URLs").replace("Name=", "name="),
        SAMPLE_XML.replace(
            "\nexample.com/\n", "\n\u00a0 example.]]>&#99;om<!-- c --><![CDATA[/\t\n"
        ),
        SAMPLE_XML.replace("<eef>", '<!DOCTYPE eef SYSTEM "absent.dtd"><eef>'),
    ],
    ids=["windows", "utf-16", "latin-1", "case", "fragments", "doctype"],
)
def test_encoding_case_and_xml_syntax_do_not_change_the_result(import_xml, content):
    assert import_xml(content) == import_xml(SAMPLE_XML)


@pytest.mark.parametrize("follow", ["", "# none", "-a.test/x", "smb://a.test/"])
def test_export_without_a_follow_pattern_admits_no_url(import_xml, follow):
    result = import_xml(build_export(start_urls="https://a.test/", good_urls=follow))
    assert compile_policy(result).check_admission("https://a.test/", 0)[1].reason == "out_of_scope"
    assert "nothing is crawled" in result["toml"]


def test_logins_are_removed_and_other_at_signs_are_preserved(import_xml):
    start_urls = (
        "https://u:hunter2@a.test/@x\nsmb://u:hunter2 /x@a.test/\nmailto:a@b.test\nfile:///srv/"
    )
    retained_patterns = ["@2x.png$", "regexp:https?://a.test/@x", "a.test:*/@x", "contains:@"]
    bad_urls = "\n".join(
        ["http://u:hunter2@a.test/", "u:hunter2@a.test/", "# password hunter2", *retained_patterns]
    )
    result = import_xml(build_export(start_urls=start_urls, good_urls="/", bad_urls=bad_urls))
    assert result["configuration"]["start_urls"] == ["https://a.test/@x"]
    assert result["configuration"]["do_not_crawl"] == retained_patterns
    assert "hunter2" not in json.dumps(result) and len(result["not_carried_over"]) == 6


def test_renamed_collections_retain_their_patterns(import_xml):
    names = ["default_collection", "", 'R&D "x".y', "hr", "hr", "hr_imported"]
    result = import_xml(
        build_export([(name, {"good_urls": f"/{index}/"}) for index, name in enumerate(names)])
    )
    policy = compile_policy(result)
    assert [policy.list_collections(f"https://a.test/{index}/")[1] for index in range(6)] == [
        *("default_collection_imported", "collection_imported", 'R&D "x".y'),
        *("hr", "hr_imported_7", "hr_imported"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("start_urls = []", "line 1: it is not an appliance's exported configuration"),
        ("<gsafeed/>", "it starts with <gsafeed>, not <eef>"),
        ("<eef><config/></eef>", "neither <globalparams> nor <collections>"),
        (
            SAMPLE_XML[: SAMPLE_XML.index("-example")],
            "line 14: the file is truncated inside <good_urls>",
        ),
        (SAMPLE_XML.replace("</bad_urls>", "</bad>", 1), "line 22: mismatched tag"),
        (SAMPLE_XML.replace("UTF-8", "klingon"), "unknown encoding"),
        ('<!DOCTYPE eef [<!ENTITY a SYSTEM "absent">]><eef/>', "entity 'a' is never resolved"),
        ('<!DOCTYPE eef SYSTEM "absent.dtd"><eef>&a;</eef>', "entity 'a' is never resolved"),
        ("<eef>" + "<a>" * 200, "nested too deeply"),
        ("<eef>" + " " * 5000, "over 4,000 bytes"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_malformed_or_unsafe_export_is_rejected(import_xml, monkeypatch, content, message):
    monkeypatch.setattr(gsa_export, "MAX_EXPORT_BYTES", 4000)
    with pytest.raises(UsageError, match=re.escape(message)):
        import_xml(content)


def test_random_export_gives_printable_valid_toml_that_accounts_for_each_line(import_xml):
    rng = random.Random(3)
    fragments = [
        "https://a.test/",
        "smb://",
        "regexp:",
        "contains:",
        *"/-^$\\'\"[(é\t\x7f\x85\u202e",
    ]

    def generate_lines():
        return ["".join(rng.choices(fragments, k=rng.randint(1, 4))) + "x" for _ in range(4)]

    for _ in range(150):
        bad_urls = generate_lines()
        collection_items = [
            (name, {"good_urls": "\n".join(generate_lines())}) for name in generate_lines()
        ]
        result = import_xml(
            build_export(
                collection_items,
                start_urls="\n".join(generate_lines()),
                bad_urls="\n".join(bad_urls),
            )
        )
        assert result["toml"].replace("\n", "").isprintable()
        settings = compile_policy(result).settings
        assert list(settings.collections) == list(result["configuration"]["collections"])
        retained_patterns = tomllib.loads(result["toml"]).get("do_not_crawl", [])
        warning_values = [warning["value"] for warning in result["not_carried_over"]]
        assert retained_patterns == settings.crawlers["default"].do_not_crawl
        assert {line.strip() for line in bad_urls} <= {*retained_patterns, *warning_values}
