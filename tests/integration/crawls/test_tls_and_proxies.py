"""Private certificate authorities, client certificates and proxies."""

import base64
import ssl

import pytest
import trustme

from tests.support.cli import get_reasons
from tests.support.credentials import SECRET, configure_credential
from tests.support.site import MockResponse, build_page


@pytest.fixture
def private_ca(cli):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(cli.working_directory / "ca.pem")
    client_pem = ca.issue_cert("crawler").private_key_and_cert_chain_pem
    client_pem.write_to_path(cli.working_directory / "me.pem")
    return ca


def create_tls_context(ca, name="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert(name).configure_cert(context)
    return context


def test_a_private_ca_is_trusted_only_when_configured_and_the_hostname_matches(
    cli, serve_site, private_ca
):
    site = serve_site({"/": build_page("inside")}, tls=create_tls_context(private_ca))
    misnamed_site = serve_site(
        {"/": build_page("imposter")}, tls=create_tls_context(private_ca, "elsewhere.test")
    )
    assert (
        "ca_file"
        in cli.run_command("crawl", site / "", misnamed_site / "", expected_status=1).stderr
    )
    assert set(get_reasons(cli.read_records()).values()) == {"tls"}
    cli.write_config('ca_file = "ca.pem"')
    cli.run_command("crawl")
    assert get_reasons(cli.read_records()) == {site / "": "indexed", misnamed_site / "": "tls"}


def test_a_client_certificate_authenticates_and_secures_the_page(cli, serve_site, private_ca):
    context = create_tls_context(private_ca)
    private_ca.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    site = serve_site({"/docs/": build_page("inside")}, tls=context)
    configure_credential(
        cli, site / "docs/", "certificate", 'certificate_file = "me.pem"', 'ca_file = "ca.pem"'
    )
    cli.run_command("crawl", site / "docs/")
    record = cli.read_records(site)["/docs/"]
    assert record["indexed"] is True
    assert record["secured"] is True
    assert record["auth_method"] == "certificate"


def test_the_timeout_applies_over_tls(cli, serve_site, private_ca):
    site = serve_site(
        {"/slow": MockResponse(delay=20)}, tls=create_tls_context(private_ca)
    ).add_home_page()
    cli.write_config('ca_file = "ca.pem"\ntimeout = 0.5')
    assert cli.crawl_site(site)["/slow"]["reason"] == "timeout"


def test_a_proxy_is_used_only_when_configured(cli, serve_site):
    site, proxy = serve_site({"/": build_page("direct")}), serve_site()
    proxy.routes[site / ""] = build_page("relayed")
    cli.env |= {"http_proxy": proxy.origin, "SECRET": SECRET}
    cli.crawl_site(site)
    assert cli.search_urls("direct")
    assert not proxy.request_log

    site.request_log.clear()
    cli.write_config(f'proxy = "http://crawler@{proxy.host}"\nproxy_password_env = "SECRET"')
    cli.crawl_site(site)
    assert cli.search_urls("relayed")
    assert not site.request_log
    authorization = proxy.request_log[0].headers["Proxy-Authorization"]
    assert base64.b64decode(authorization.removeprefix("Basic ")).endswith(SECRET.encode())
