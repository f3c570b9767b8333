"""The OpenSearch client against servers that are not OpenSearch."""

from contextlib import closing

import pytest

from crawlsight.common.settings.connections import OpenSearchSettings
from crawlsight.sinks.interface import SinkUnavailableError
from crawlsight.sinks.opensearch.sink import OpenSearchSink
from tests.support.site import MockResponse, build_redirect

NOT_AN_OBJECT = "returned a response that is not a JSON object"


def get_outage_message(url):
    with (
        closing(OpenSearchSink(OpenSearchSettings(url=url, index="pages"), "store")) as sink,
        pytest.raises(SinkUnavailableError) as caught,
    ):
        sink.prepare_destination(0)
    return str(caught.value)


@pytest.mark.parametrize(
    ("response", "expected_problem"),
    [
        (MockResponse("<h1>marker</h1>"), NOT_AN_OBJECT),
        (MockResponse("marker", 200, "text/plain"), NOT_AN_OBJECT),
        (MockResponse("marker", 200, "application/json"), NOT_AN_OBJECT),
        (MockResponse("marker", 503), "answered 503 (not in JSON)"),
        (MockResponse("marker", 429), "answered 429 (not in JSON)"),
        (MockResponse('["marker"]', 500, "application/json"), NOT_AN_OBJECT),
        (build_redirect("/other"), "answered 302 (not in JSON)"),
    ],
)
def test_an_unexpected_response_is_an_outage_and_is_not_quoted(
    serve_site, response, expected_problem
):
    server = serve_site(fallback=response)
    url = f"{server.origin}/prefix"
    assert get_outage_message(url) == f"OpenSearch at {url} {expected_problem}"
    assert [request.path for request in server.request_log] == ["/prefix/pages"]


def test_proxy_variables_and_netrc_are_ignored(serve_site, monkeypatch, tmp_path):
    proxy = serve_site()
    server = serve_site(fallback=MockResponse(status=401))
    netrc_file = tmp_path / "netrc"
    netrc_file.write_text("default login user password secret")
    monkeypatch.setenv("NETRC", str(netrc_file))
    monkeypatch.setenv("http_proxy", proxy.origin)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    assert "requires a login" in get_outage_message(server.origin)
    [request] = server.request_log
    assert "authorization" not in map(str.lower, request.headers)
    assert not proxy.request_log
