"""An ACL also applies to its page's rewritten URL and redirect target, and to no other page."""

from contextlib import closing
from itertools import pairwise

import pytest

from crawlsight.common.model.attempt import Attempt
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.reports.permissions import Identity, Permissions
from crawlsight.reporter.service import Reporter
from tests.support.feed_simulation import CONFIGURATION, PAY_URL, PERMIT_AMY, ROOT_URL
from tests.support.feeds import create_acl_element, create_feed_record
from tests.support.simulation import Page

TRACKING_URL = f"{PAY_URL}?utm_source=x"
PERMIT_BOB = "permit user bob"
MIRROR_CONFIGURATION = f'{CONFIGURATION}[duplicate_hosts]\n"h.test" = ["mirror.test"]'


def list_permitted_users(simulation, tmp_path, url=PAY_URL):
    data_directory = DataDirectory(
        tmp_path / f"reports-{simulation.crawl_state.last_finished_feed}"
    )
    data_directory.create_directory()
    Reporter(simulation.backend, data_directory.reports_directory).close()
    with closing(ProjectionSnapshot(data_directory)) as snapshot:
        record = snapshot.get_record(url)
        permissions_by_user = {
            user: Permissions(snapshot, Identity(user, [])) for user in ("amy", "bob")
        }
        return [
            user
            for user, permissions in permissions_by_user.items()
            if url in permissions.list_candidate_urls() and permissions.is_permitted(record)
        ]


def add_redirect_chain(simulation, *paths):
    for source, target in pairwise(paths):
        simulation.web[ROOT_URL + source] = Attempt(
            at=0, reason="redirect", redirect_to=ROOT_URL + target
        )
    simulation.web.setdefault(ROOT_URL + paths[-1], Page(paths[-1]))


@pytest.mark.parametrize("variant_url", [TRACKING_URL, "http://mirror.test/pay"])
def test_an_acl_applies_to_its_rewritten_url(simulation, tmp_path, variant_url):
    simulation.apply_config(MIRROR_CONFIGURATION)
    simulation.apply_feed(
        create_acl_element(PERMIT_AMY, url=variant_url),
        create_feed_record(PAY_URL, meta={"team": "hr"}),
    )
    assert simulation.public_urls == {ROOT_URL}
    assert list_permitted_users(simulation, tmp_path) == ["amy"]
    simulation.apply_feed(create_acl_element(PERMIT_BOB, url=variant_url))
    assert list_permitted_users(simulation, tmp_path) == ["bob"]
    simulation.apply_feed(create_acl_element(url=variant_url), action="delete")
    assert simulation.public_urls == {ROOT_URL}
    assert list_permitted_users(simulation, tmp_path) == []


@pytest.mark.parametrize(
    "security_attributes", [{"acl": create_acl_element(PERMIT_AMY)}, {"authmethod": "ntlm"}]
)
def test_a_secured_record_secures_its_rewritten_url(simulation, security_attributes):
    simulation.apply_feed(create_feed_record(TRACKING_URL, "fed", **security_attributes))
    assert simulation.public_urls == {ROOT_URL}
    simulation.apply_feed(create_feed_record(PAY_URL), datasource="web")
    assert simulation.public_urls == {ROOT_URL, PAY_URL}


def test_an_alias_overrides_neither_a_pages_own_acl_nor_a_feed_document(simulation, tmp_path):
    simulation.apply_feed(
        create_feed_record(PAY_URL, acl=create_acl_element(PERMIT_AMY)), datasource="web"
    )
    simulation.apply_feed(create_feed_record(ROOT_URL, "fed"), datasource="other")
    simulation.apply_feed(
        create_acl_element(PERMIT_BOB, url=TRACKING_URL),
        create_acl_element(PERMIT_BOB, url=f"{ROOT_URL}?utm_source=x"),
    )
    assert simulation.public_urls == {ROOT_URL}
    assert list_permitted_users(simulation, tmp_path) == ["amy"]
    simulation.apply_feed(feed_type="full")
    assert simulation.public_urls == {ROOT_URL}
    assert list_permitted_users(simulation, tmp_path) == ["amy"]


def test_an_acl_secures_a_page_whose_url_is_rewritten_before_discovery(simulation):
    simulation.apply_feed(create_acl_element(PERMIT_AMY, url=f"{ROOT_URL}a?v=1"))
    simulation.apply_config(f'{CONFIGURATION}strip_parameters = ["v"]')
    simulation.advance_time()
    simulation.web |= {
        ROOT_URL: Page("front", [PAY_URL, f"{ROOT_URL}a?v=1"]),
        f"{ROOT_URL}a": Page("secret"),
    }
    simulation.run_full_crawl()
    assert simulation.secured_urls == {f"{ROOT_URL}a"}


def test_an_acl_added_after_the_crawl_secures_a_page_reached_only_by_its_redirect(simulation):
    add_redirect_chain(simulation, "a", "a/", "a/index")
    add_redirect_chain(simulation, "b", "pay")
    simulation.web[ROOT_URL] = Page("front", [PAY_URL, f"{ROOT_URL}a", f"{ROOT_URL}b"])
    simulation.run_full_crawl()
    simulation.apply_feed(
        create_acl_element(PERMIT_AMY, url=f"{ROOT_URL}a"),
        create_acl_element(PERMIT_AMY, url=f"{ROOT_URL}b"),
    )
    assert simulation.secured_urls == {f"{ROOT_URL}a/index"}


def test_a_secured_redirect_does_not_secure_an_independently_public_page(simulation):
    add_redirect_chain(simulation, "a", "login")
    add_redirect_chain(simulation, "b", "pay")
    simulation.apply_feed(
        *(create_feed_record(ROOT_URL + path, acl=create_acl_element(PERMIT_AMY)) for path in "ab"),
        datasource="web",
    )
    simulation.run_full_crawl()
    simulation.run_full_crawl()
    assert simulation.public_urls == {ROOT_URL, PAY_URL, f"{ROOT_URL}login"}


def test_a_secured_redirect_does_not_publish_a_page_that_was_known_but_too_deep(simulation):
    simulation.apply_config(f"{CONFIGURATION}max_depth = 1")
    simulation.web[PAY_URL] = Page("pay", [f"{ROOT_URL}a/"])
    add_redirect_chain(simulation, "a", "a/")
    simulation.run_full_crawl()
    simulation.apply_feed(
        create_feed_record(f"{ROOT_URL}a", acl=create_acl_element(PERMIT_AMY)), datasource="web"
    )
    simulation.run_full_crawl()
    assert simulation.secured_urls == {f"{ROOT_URL}a/"}
