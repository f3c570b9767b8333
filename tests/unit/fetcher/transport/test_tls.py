"""Certificates, proxy tunnels, and the logins that depend on one connection."""

import base64
import hashlib
import select
import socket
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler

import pytest
import spnego
from spnego.channel_bindings import GssChannelBindings

from crawlsight.common.settings.schema import Credential
from tests.support.fetching import Session
from tests.support.prerequisites import require_programs
from tests.support.site import MockResponse


def run_openssl(directory, command):
    require_programs("openssl")
    subprocess.run(["openssl", *command.split()], cwd=directory, check=True, capture_output=True)


def serve_with_certificate(serve_site, certificate_path, key_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate_path, key_path)
    return serve_site({"/": "inside"}, tls=context)


NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"


@pytest.mark.parametrize(
    ("subject", "host", "expected"),
    [
        ("/CN=site.test", "site.test", ""),
        ("/CN=127.0.0.1", "127.0.0.1", ""),
        ("/CN=x -addext subjectAltName=IP:127.0.0.1", "127.0.0.1", ""),
        ("/CN=site.test", "other.test", "tls"),
        ("/CN=site.test", "127.0.0.1", "tls"),
        ("/CN=127.0.0.2", "127.0.0.1", "tls"),
        ("/CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.2", "127.0.0.1", "tls"),
    ],
)
def test_a_self_signed_certificate_in_ca_file(
    serve_site, stub_dns, tmp_path, subject, host, expected
):
    run_openssl(tmp_path, f"req -x509 {NEW_KEY} -keyout key -out cert -subj {subject}")
    site = serve_with_certificate(serve_site, tmp_path / "cert", tmp_path / "key")
    url = (site / "").replace("127.0.0.1", host)
    assert Session(ca_file=str(tmp_path / "cert")).fetch_reason(url) == expected
    assert Session().fetch_reason(url) == "tls"
    assert len(site.request_log) == (0 if expected else 1)


def test_a_plain_openssl_authority_is_trusted(serve_site, stub_dns, tmp_path):
    run_openssl(tmp_path, f"req -x509 {NEW_KEY} -keyout ca.key -out ca -subj /CN=Authority")
    run_openssl(tmp_path, f"req {NEW_KEY} -keyout key -out request -subj /CN=site.test")
    run_openssl(tmp_path, "x509 -req -in request -CA ca -CAkey ca.key -set_serial 1 -out cert")
    site = serve_with_certificate(serve_site, tmp_path / "cert", tmp_path / "key")
    url = (site / "").replace("127.0.0.1", "site.test")
    assert Session(ca_file=str(tmp_path / "ca")).fetch_body(url) == b"inside"


def test_the_systems_authorities_are_trusted(serve_site, pki, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", pki.ca_file)
    assert (
        Session().fetch_body(serve_site({"/": "inside"}, tls=pki.server_context) / "") == b"inside"
    )


@pytest.fixture
def start_proxy(serve_site, monkeypatch):
    """The proxy tunnels to `site` alone."""
    monkeypatch.setattr(
        BaseHTTPRequestHandler, "do_CONNECT", lambda handler: handler.do_GET(), raising=False
    )

    def start_tunnel_proxy(site, tls):
        def relay_bytes(request):
            address, port = site.host.split(":")
            with socket.create_connection((address, int(port))) as upstream:
                request.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                peers = {upstream: request.connection, request.connection: upstream}
                while True:
                    source = select.select(list(peers), [], [])[0][0]
                    data = source.recv(65_536)
                    if not data:
                        return
                    peers[source].sendall(data)

        return serve_site({site.host: relay_bytes}, fallback=MockResponse(status=403), tls=tls)

    return start_tunnel_proxy


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_https_goes_through_one_tunnel(serve_site, start_proxy, pki, monkeypatch, scheme):
    site = serve_site({"/": "x" * 200_000}, tls=pki.server_context)
    proxy = start_proxy(site, pki.server_context if scheme == "https" else None)
    monkeypatch.setenv("PROXY_PASSWORD", "p@ss:word")
    proxy_url = f"{scheme}://user@{proxy.host}"
    session = Session(ca_file=pki.ca_file, proxy=proxy_url, proxy_password_env="PROXY_PASSWORD")
    assert [len(session.fetch_body(site / "")) for _ in range(2)] == [200_000] * 2
    [tunnel_request] = proxy.request_log
    assert base64.b64decode(tunnel_request.headers["Proxy-Authorization"][6:]) == b"user:p@ss:word"
    assert not any("Proxy-Authorization" in hit.headers for hit in site.request_log)

    attempt = session.fetch_response(serve_site(tls=pki.server_context) / "").attempt
    assert attempt.reason == "connection" and "the proxy failed" in attempt.detail


def test_ntlm_binds_to_the_certificate_and_keeps_its_cookie(serve_site, pki, tmp_path, monkeypatch):
    (tmp_path / "users").write_text("ACME:crawler:secret\n")
    monkeypatch.setenv("NTLM_USER_FILE", str(tmp_path / "users"))
    monkeypatch.setenv("PASSWORD", "secret")
    der = ssl.PEM_cert_to_DER_cert(pki.certificate.cert_chain_pems[0].bytes().decode())
    expected_binding = b"tls-server-end-point:" + hashlib.sha256(der).digest()

    def handle_request(request):
        if not hasattr(request, "context"):
            bindings = GssChannelBindings(application_data=expected_binding)
            request.context = spnego.server(protocol="ntlm", channel_bindings=bindings)
        challenge = "NTLM"
        authorization = request.headers["Authorization"]
        if authorization:
            token = request.context.step(base64.b64decode(authorization[5:]))
            challenge += " " + base64.b64encode(token or b"").decode()
        headers = {"WWW-Authenticate": challenge, "Set-Cookie": "node=7"}
        return (
            "inside" if request.context.complete else MockResponse("denied", 401, headers=headers)
        )

    site = serve_site(fallback=handle_request, tls=pki.server_context)
    login = {"username": "ACME\\crawler", "password_env": "PASSWORD"}
    credential = Credential(url_prefix=site / "staff/", type="ntlm", **login)
    session = Session([credential], ca_file=pki.ca_file)
    assert [session.fetch_body(site / "staff/a") for _ in range(2)] == [b"inside"] * 2
    assert [hit.headers.get("Cookie") for hit in site.request_log] == [
        None,
        "node=7",
        "node=7",
        None,
    ]
    assert session.fetch_reason(site / "outside") == "auth_required"
