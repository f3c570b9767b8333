"""AddressPolicy, with a stub resolver and loopback servers only."""

import socket

import pytest

from crawlsight.fetcher.transport import address_policy
from crawlsight.fetcher.transport.address_policy import AddressPolicy, classify_address
from tests.support.fetching import Session
from tests.support.site import build_page, build_redirect

# Classified as public by the `dns_table` fixture, so that no packet leaves the machine.
PUBLIC_ADDRESS = "127.0.0.9"


@pytest.mark.parametrize(
    ("kind", "addresses"),
    [
        ("public", "8.8.8.8 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808"),
        ("private", "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 0.0.0.0 224.0.0.1"),
        ("private", "::1 :: fd00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::7f00:1"),
        ("private", "64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1::"),
        ("link-local", "169.254.0.7 fe80::1%eth0 ::ffff:169.254.0.7"),
    ],
)
def test_addresses_are_classified_by_destination(kind, addresses):
    assert {classify_address(address) for address in addresses.split()} == {kind}


def test_link_local_is_never_implied():
    assert not any(
        AddressPolicy(mode).is_allowed("169.254.0.7") for mode in ("public", "private", "first")
    )


@pytest.fixture
def dns_table(monkeypatch):
    table = {}

    def get_addresses(host, *args, **options):
        if host.startswith("127."):
            return get_real_addresses(host, *args, **options)
        if host not in table:
            raise socket.gaierror("unknown name")
        return [
            (socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, 0)) for address in table[host]
        ]

    get_real_addresses = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", get_addresses)
    monkeypatch.setattr(
        address_policy,
        "classify_address",
        lambda address: "public" if address == PUBLIC_ADDRESS else classify_address(address),
    )
    return table


def fetch_reason(url, addresses="public", session=None, purpose="page"):
    return (session or Session()).fetch_reason(url, addresses=addresses, purpose=purpose)


def test_a_name_with_a_private_address_is_blocked(dns_table, serve_site):
    private_site = serve_site({"/": build_page("inside")})
    dns_table["innocent.test"] = ["127.0.0.1"]
    url = (private_site / "").replace("127.0.0.1", "innocent.test")
    assert (
        fetch_reason(url) == fetch_reason(private_site / "") == "blocked_address"
        and not private_site.request_log
    )
    assert fetch_reason(url, session=Session(allow_networks=["127.0.0.0/30"])) == ""
    assert fetch_reason("http://unknown.test/") == "dns"


def test_only_the_allowed_address_of_a_name_is_used(dns_table, serve_site):
    public_site = serve_site({"/": build_page("outside")}, address=PUBLIC_ADDRESS)
    dns_table["mixed.test"] = ["127.0.0.1", PUBLIC_ADDRESS]
    assert (
        fetch_reason((public_site / "").replace(PUBLIC_ADDRESS, "mixed.test")) == ""
        and public_site.request_log
    )


def test_a_pooled_connection_is_checked_again(dns_table, serve_site):
    private_site, session = serve_site({"/": build_page("inside")}), Session()
    assert fetch_reason(private_site / "", "private", session) == ""
    assert (
        fetch_reason(private_site / "", "public", session) == "blocked_address"
        and len(private_site.request_log) == 1
    )


def test_a_public_seed_cannot_redirect_robots_txt_to_a_private_address(dns_table, serve_site):
    private_site = serve_site()
    public_site = serve_site(
        {"/robots.txt": build_redirect(private_site / "admin")}, address=PUBLIC_ADDRESS
    )
    assert fetch_reason(public_site / "robots.txt", "first", purpose="robots") == "blocked_address"
    assert not private_site.request_log


def test_a_private_address_is_not_requested_through_a_proxy(dns_table, serve_site):
    proxy, private_site = serve_site(), serve_site()
    assert fetch_reason(private_site / "", session=Session(proxy=proxy.origin)) == "blocked_address"
    assert not proxy.request_log
