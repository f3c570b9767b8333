"""When a feed and the crawl share a URL, no text is lost, and only a feed makes it public."""

from contextlib import closing

import pytest

from crawlsight.common.model.attempt import Attempt
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.settings.schema import EMPTY_RULES
from crawlsight.reporter.reports.parameters import UrlListParameters, UrlParameters
from crawlsight.reporter.reports.url_list import list_urls
from crawlsight.reporter.reports.why import explain_url
from crawlsight.sinks.opensearch.documents import build_source
from crawlsight.sinks.operations import build_operations
from tests.support import projection
from tests.support.feed_simulation import CONFIGURATION, PAY_URL, PERMIT_AMY, ROOT_URL
from tests.support.feeds import create_acl_element, create_feed_record
from tests.support.simulation import Page


@pytest.mark.parametrize("content", [None, "fed words"])
@pytest.mark.parametrize(
    "security_attributes", [{"acl": create_acl_element(PERMIT_AMY)}, {"authmethod": "ntlm"}]
)
def test_a_deleted_secured_page_that_is_crawled_again_is_still_secured(
    simulation, security_attributes, content
):
    datasource = "docs" if content else "web"
    simulation.apply_feed(
        create_feed_record(PAY_URL, content, **security_attributes), datasource=datasource
    )
    simulation.apply_feed(create_feed_record(PAY_URL, action="delete"), datasource=datasource)
    simulation.run_full_crawl()
    assert simulation.indexed_urls == {ROOT_URL, PAY_URL} and simulation.public_urls == {ROOT_URL}
    simulation.apply_feed(create_feed_record(PAY_URL), datasource="web")
    assert simulation.public_urls == {ROOT_URL, PAY_URL}


def test_a_crawled_page_whose_acl_is_deleted_is_still_secured(simulation):
    for elements, header in (
        ([create_acl_element(url=PAY_URL)], {"action": "delete"}),
        ([], {"feed_type": "full"}),
    ):
        simulation.apply_feed(create_feed_record(PAY_URL), datasource="web")
        assert simulation.public_urls == {ROOT_URL, PAY_URL}
        simulation.apply_feed(create_acl_element(PERMIT_AMY, url=PAY_URL))
        simulation.apply_feed(*elements, **header)
        assert simulation.indexed_urls == {ROOT_URL, PAY_URL} and simulation.public_urls == {
            ROOT_URL
        }


def test_a_secured_page_is_not_public_under_the_url_that_it_redirects_to(simulation):
    for old, new in ("a", "a/"), ("a/", "a/index"), ("home", ""):
        simulation.web[ROOT_URL + old] = Attempt(
            at=0, reason="redirect", redirect_to=ROOT_URL + new
        )
    simulation.web[f"{ROOT_URL}a/index"] = Page("secret")
    simulation.apply_feed(
        *(
            create_feed_record(ROOT_URL + path, acl=create_acl_element(PERMIT_AMY))
            for path in ("a", "home")
        ),
        datasource="web",
    )
    simulation.run_full_crawl()
    assert simulation.secured_urls == {f"{ROOT_URL}a/index"}


def test_a_secured_page_is_not_public_under_the_url_that_new_rules_give_it(simulation):
    simulation.web |= {f"{ROOT_URL}a?v=1": Page("secret"), f"{ROOT_URL}a": Page("secret")}
    simulation.web[ROOT_URL] = Page("front", [PAY_URL, f"{ROOT_URL}a?v=1"])
    simulation.apply_feed(
        create_feed_record(f"{ROOT_URL}a?v=1", acl=create_acl_element(PERMIT_AMY)), datasource="web"
    )
    simulation.run_full_crawl()
    simulation.apply_config(f'{CONFIGURATION}strip_parameters = ["v"]')
    simulation.run_full_crawl()
    assert simulation.secured_urls == {f"{ROOT_URL}a"}


def test_a_secured_page_is_not_public_under_a_session_id(simulation):
    variant_url = f"{PAY_URL}?sessionid=12345678"
    simulation.web |= {ROOT_URL: Page("front", [variant_url]), variant_url: Page("secret")}
    simulation.apply_feed(
        create_feed_record(PAY_URL, acl=create_acl_element(PERMIT_AMY)), datasource="web"
    )
    simulation.run_full_crawl()
    assert variant_url in simulation.indexed_urls and simulation.public_urls == {ROOT_URL}


def test_a_metadata_update_keeps_the_text_acl_and_source_of_a_crawled_page(simulation):
    simulation.apply_feed(
        create_feed_record(PAY_URL, acl=create_acl_element(PERMIT_AMY)), datasource="web"
    )
    simulation.apply_feed(create_feed_record(PAY_URL, meta={"team": "hr"}))
    page = simulation.records[PAY_URL]
    assert (page.source, page.metadata.fingerprint, page.secured) == ("web", "pay", True)
    assert page.indexed and page.feed_attributes.metadata_key


def test_a_metadata_update_keeps_the_text_unless_the_feed_deleted_it(simulation):
    simulation.apply_feed(
        create_acl_element(PERMIT_AMY, url="x:a"),
        create_feed_record("x:a", "one"),
        create_feed_record("x:b", "two"),
        create_feed_record("x:c", ""),
    )
    deleted_elements = create_acl_element(url="x:a") + create_feed_record("x:b")
    deletes = f'</group><group action="delete">{deleted_elements}</group><group>'
    simulation.apply_feed(
        deletes, *(create_feed_record(f"x:{name}", meta={"k": "v"}) for name in "abc")
    )
    assert [simulation.get_indexed_texts().get(f"x:{name}") for name in "abc"] == ["one", "", ""]
    assert simulation.secured_urls == {"x:a"}


def test_a_full_feed_deletes_a_document_whose_url_had_an_acl_of_another_datasource(simulation):
    simulation.apply_feed(create_acl_element(PERMIT_AMY, url="x:a"), datasource="other")
    simulation.apply_feed(create_acl_element(url="x:a"), action="delete")
    simulation.apply_feed(create_feed_record("x:a", "one"))
    assert "x:a" in simulation.indexed_urls
    simulation.apply_feed(feed_type="full")
    assert "x:a" not in simulation.indexed_urls


def test_opensearch_gets_secured_documents_only_with_include_secured(simulation):
    simulation.apply_feed(
        create_feed_record("x:a", "secret", create_acl_element(PERMIT_AMY)),
        create_feed_record("x:b", "secret", authmethod="ntlm"),
        create_feed_record("x:c", "secret"),
        create_acl_element(PERMIT_AMY, url="x:c"),
        create_feed_record("x:d", "open"),
    )
    feed_records = [record for record in simulation.records.values() if record.source == "feed"]

    def build_sources(include_secured=False):
        operations = build_operations(
            feed_records,
            simulation.backend.store,
            CrawlPolicy(EMPTY_RULES),
            include_secured=include_secured,
        )
        return {url: page and build_source(page, 1000) for url, _, page in operations}

    sources = build_sources()
    assert sources.pop("x:d")["text"] == "open"
    assert sources == {"x:a": None, "x:b": None, "x:c": None}
    assert build_sources(include_secured=True)["x:a"]["secured"] is True


def test_reports_explain_a_deny_all_page_and_accept_a_prefix_of_any_scheme(tmp_path):
    page = projection.create_record("smb://files/Zo%C3%AB%20a/b.txt")
    page.secured = page.is_deny_all = True
    with closing(projection.create_snapshot(tmp_path, [[page]])) as snapshot:
        rows = list_urls(snapshot, UrlListParameters(prefix="smb://files/Zoë a"))
        assert [row.url for _, row in rows] == [page.url]
        explanation = explain_url(snapshot, UrlParameters(url=page.url)).explanation
        assert "has no access list of its own" in explanation
