"""A certificate authority and a server certificate for tests."""

import ssl
from types import SimpleNamespace

import trustme


def create_pki(directory):
    """A CA in `ca_file`, and a certificate for 127.0.0.1 and site.test in `server_file`."""
    authority = trustme.CA()
    ca_file, server_file = str(directory / "ca.pem"), str(directory / "server.pem")
    authority.cert_pem.write_to_path(ca_file)
    certificate = authority.issue_cert("127.0.0.1", "site.test")
    certificate.private_key_and_cert_chain_pem.write_to_path(server_file)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server_file)
    return SimpleNamespace(
        ca_file=ca_file, server_file=server_file, server_context=context, certificate=certificate
    )
