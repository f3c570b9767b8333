import re
import tomllib

import pytest
import tomlkit

from crawlsight.admin import rule_versions
from crawlsight.common.errors import UsageError
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.config import loader

FULL_CONFIGURATION = """\
name = "intranet"
start_urls = ["https://example.com/docs/"]
follow = ["example.com/docs/"]
do_not_crawl = ["contains:?nav=", 'regexp:\\.bak$']
delay = "1m 30s"
max_download_size = "1.5 MB"

[duplicate_hosts]
"example.com" = ["mirror.example.com"]

[collections.hr]
include = ["example.com/docs/hr/"]

[[credentials]]
url_prefix = "https://example.com/docs/staff/"
type = "basic"
username = "crawler"
password_env = "STAFF_PASSWORD"

[crawlers.shop]
start_urls = ["https://shop.example.com/"]
host_load = 1

[kafka]
bootstrap_servers = ["127.0.0.1:9092"]

[cassandra]
contact_points = ["127.0.0.1"]
"""


@pytest.fixture
def load_text(tmp_path):
    def load_content(content):
        path = tmp_path / "c.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return loader.load_configuration(path)

    return load_content


def test_units_are_parsed_and_settings_are_inherited(load_text):
    connections, settings = load_text(FULL_CONFIGURATION)
    shop = settings.crawlers["shop"]
    assert (shop.delay, shop.max_download_size, shop.host_load) == (90, 1_500_000, 1)
    assert shop.follow == [] and shop.do_not_crawl == ["contains:?nav=", r"regexp:\.bak$"]
    assert connections.name == "intranet" and connections.is_cluster
    policy = CrawlPolicy(rule_versions.propose_rules(None, settings))
    assert policy.check_admission("https://shop.example.com/a", 0) == ("shop", None)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + FULL_CONFIGURATION,
        FULL_CONFIGURATION.replace("\n", "\r\n"),
        FULL_CONFIGURATION.replace('["example.com/docs/"]', '"""\n  example.com/docs/  \n\n"""'),
        FULL_CONFIGURATION.replace(
            '"https://example.com/docs/"]', '" https://example.com/docs/ ", ""]'
        ),
    ],
)
def test_bom_newlines_and_whitespace_do_not_change_the_settings(load_text, content):
    assert load_text(content) == load_text(FULL_CONFIGURATION)


def test_printed_rules_round_trip(load_text):
    settings = load_text(FULL_CONFIGURATION).settings
    printed_toml = tomlkit.dumps(
        rule_versions.to_config_table(rule_versions.propose_rules(None, settings))
    )
    assert load_text(printed_toml).settings == settings
    assert not {"kafka", "cassandra", "name"} & tomllib.loads(printed_toml).keys()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("host_lode = 1", "unknown key host_lode; did you mean host_load?"),
        ("[crawlers.a]\nfolow = []", "crawlers.a.folow; did you mean follow?"),
        ("[collections.a]\ndelay = 1", "belongs at the top"),
        ('[duplicate_hosts]\nfollow = ["/"]', "belongs at the top"),
        ('[duplicate_hosts]\nexample.com = ["a"]', "in quotes"),
        ('[duplicate_hosts]\na = ["b"]\nb = ["a"]', "b may be listed only once"),
        ("host_load = -1", "host_load = -1: Expected float >= 0"),
        ("host_load = true", "host_load"),
        ("delay = nan", "delay"),
        ('timeout = "1,5s"', "timeout: '1,5s' is not a duration"),
        ('max_download_size = "50 MBit"', "not a size"),
        ('mode = "ful"', "did you mean 'full'?"),
        ('follow = ["regex:a"]', "follow: 'regex:a' has the unknown prefix"),
        ('follow = ["regexp:\\.a"]', "'single quotes'"),
        ("user_agent = “bot”", "plain quotes"),
        ('user_agent = "a\\r\\nX: y"', "user_agent"),
        ('start_urls = ["a.test, b.test"]', "start_urls"),
        ('proxy = "http://u:p@h:1"', "proxy_password_env"),
        ('allow_networks = ["intranet"]', "allow_networks"),
        ('name = "a-b"', "name:"),
        ('[kafka]\nbootstrap_servers = ["h:1"]', "go together"),
        ('[credentials]\ntype = "basic"', "[[credentials]]"),
        (
            '[[credentials]]\nurl_prefix = "https://h/"\ntype = "basic"\npassword = "x"',
            "password_env",
        ),
        ('[[credentials]]\nurl_prefix = "h/"\ntype = "bearer"\ntoken_env = "T"', "a whole URL"),
        ('[[credentials]]\nurl_prefix = "https://h/"\ntype = "bearer"', "token_env or token_file"),
        ("a = " + "[" * 5000, "nested too deeply"),
        (FULL_CONFIGURATION.encode("utf-16"), "save the file as UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_invalid_configuration_is_rejected_with_its_cause(load_text, content, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        load_text(content)
