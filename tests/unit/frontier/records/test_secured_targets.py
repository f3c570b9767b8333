"""A page that only secured pages redirect to is secured. One that a public page links to is not."""

import random

import pytest

from crawlsight.common.backends.sqlite.bus import SqliteBus
from crawlsight.common.bus.routing import publish_events
from crawlsight.common.bus.topics import Topic, compute_partition
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.commands import Recrawl
from tests.support.simulation import Page, Simulation

ROOT, CDN = "http://h.test/", "http://cdn.test/"
STAFF, PAY = f"{ROOT}staff/", f"{ROOT}staff/pay"
TARGET, SIGNED = f"{CDN}download/k3y/pay", f"{CDN}pay?Expires=1&Signature=k3y"
CONFIG = f'start_urls = ["{ROOT}"]\nfollow = ["h.test/", "cdn.test/"]\n'
CREDENTIAL = f'[[credentials]]\nurl_prefix = "{STAFF}"\ntype = "bearer"\ntoken_env = "TOKEN"\n'


def create_redirect(url, **fields):
    return Attempt(at=0, reason="redirect", redirect_to=url, http_status=301, **fields)


def create_web(links, redirects):
    pages = {url: Page(url, page_links) for url, page_links in links.items()}
    return pages | {url: create_redirect(target) for url, target in redirects.items()}


def get_secured_urls(simulation):
    return {url for url, record in simulation.records.items() if record.secured}


def crawl_secured_urls(directory, links, redirects):
    """Returns the secured URLs outside the credential's prefix."""
    with Simulation(directory, CONFIG + CREDENTIAL, create_web(links, redirects)) as simulation:
        simulation.advance_time()
        assert simulation.current_run.state == "complete"
        return {url for url in get_secured_urls(simulation) if not url.startswith(STAFF)}


def test_every_hop_of_a_secured_redirect_is_secured(tmp_path):
    redirects = {PAY: f"{ROOT}go", f"{ROOT}go": TARGET}
    links = {ROOT: [PAY], TARGET: []}
    assert crawl_secured_urls(tmp_path, links, redirects) == {f"{ROOT}go", TARGET}


def test_a_purged_target_is_still_secured_when_it_is_fetched_again(tmp_path):
    web = create_web({ROOT: [PAY], TARGET: []}, {PAY: TARGET})
    with Simulation(tmp_path, CONFIG + CREDENTIAL, web) as simulation:
        simulation.advance_time()
        simulation.send_command("purge", prefixes=[TARGET])
        simulation.advance_time()
        assert TARGET not in simulation.records
        publish_events(simulation.backend.bus, [Recrawl(urls=[TARGET], request_id="again")])
        simulation.advance_time()
        assert simulation.records[TARGET].metadata and simulation.records[TARGET].secured


def test_a_target_that_a_secured_page_linked_to_first_is_secured(tmp_path):
    links = {ROOT: [STAFF], STAFF: [TARGET, f"{STAFF}more"], f"{STAFF}more": [PAY], TARGET: []}
    assert crawl_secured_urls(tmp_path, links, {PAY: TARGET}) == {TARGET}


def test_a_link_back_from_the_targets_own_descendant_does_not_publish_it(tmp_path):
    links = {ROOT: [PAY], TARGET: [f"{CDN}help"], f"{CDN}help": [TARGET]}
    assert crawl_secured_urls(tmp_path, links, {PAY: TARGET}) == {TARGET}


@pytest.mark.parametrize("staff_links", [[PAY], [TARGET, f"{STAFF}a"]], ids=["late", "first"])
def test_the_rest_of_a_targets_directory_is_secured_with_it(tmp_path, staff_links):
    chapters = [f"{TARGET}-{number}" for number in range(3)]
    links = {ROOT: [STAFF], STAFF: staff_links, f"{STAFF}a": [f"{STAFF}b"], f"{STAFF}b": [PAY]}
    links |= {TARGET: chapters[:1], **{url: [TARGET, *chapters] for url in chapters}}
    assert crawl_secured_urls(tmp_path, links, {PAY: TARGET}) == {TARGET, *chapters}


def test_a_signed_link_on_a_secured_page_is_secured_and_a_plain_one_is_not(tmp_path):
    links = {ROOT: [STAFF], STAFF: [SIGNED, f"{ROOT}menu"], SIGNED: [], f"{ROOT}menu": []}
    assert crawl_secured_urls(tmp_path, links, {}) == {SIGNED}


@pytest.mark.parametrize("url", [ROOT, CDN, f"{ROOT}login"])
def test_a_start_url_a_sites_root_and_a_login_page_stay_public(tmp_path, url):
    assert crawl_secured_urls(tmp_path, {url: [], ROOT: [PAY]}, {PAY: url}) == set()


def test_a_hop_that_is_named_like_a_login_page_does_not_end_the_chain(tmp_path):
    redirects = {PAY: f"{ROOT}login/download", f"{ROOT}login/download": TARGET}
    assert TARGET in crawl_secured_urls(tmp_path, {ROOT: [PAY], TARGET: []}, redirects)


@pytest.mark.parametrize("url", [f"{ROOT}about", SIGNED])
def test_a_target_is_public_once_a_deeper_public_page_links_to_it(tmp_path, url):
    links = {ROOT: [PAY, f"{ROOT}a"], f"{ROOT}a": [f"{ROOT}b"], f"{ROOT}b": [url], url: []}
    assert crawl_secured_urls(tmp_path, links, {PAY: url}) == set()


def test_a_secured_start_url_does_not_publish_where_it_has_moved(tmp_path):
    web = create_web({f"{ROOT}download/pay": []}, {PAY: f"{ROOT}download/pay"})
    with Simulation(tmp_path, f'start_urls = ["{PAY}"]\n{CREDENTIAL}', web) as simulation:
        simulation.advance_time()
        assert simulation.indexed_urls == {f"{ROOT}download/pay"} <= get_secured_urls(simulation)


def test_the_target_follows_public_true_but_not_a_removed_credential(tmp_path):
    web = create_web({ROOT: [PAY], TARGET: []}, {})
    web[PAY] = create_redirect(TARGET, auth_method="bearer")
    with Simulation(tmp_path, CONFIG + CREDENTIAL, web) as simulation:
        simulation.advance_time()
        simulation.send_command("pause")
        for config, is_secured in [
            (CONFIG, True),
            (f"{CONFIG}{CREDENTIAL}public = true", False),
            (CONFIG + CREDENTIAL, True),
        ]:
            simulation.apply_config(config)
            assert simulation.advance_time() == []
            assert simulation.records[TARGET].secured == is_secured


def test_a_late_credential_secures_the_targets_of_earlier_visits(tmp_path):
    targets = [f"{CDN}download/{number}" for number in range(12)]
    web = create_web({ROOT: [PAY]} | {url: [] for url in targets}, {})
    with Simulation(tmp_path, CONFIG, web) as simulation:
        for url in targets:
            web[PAY] = create_redirect(url)
            simulation.start_crawl("updates")
            simulation.advance_time()
        simulation.apply_config(CONFIG + CREDENTIAL)
        simulation.advance_time()
        assert simulation.indexed_urls - get_secured_urls(simulation) == {ROOT}
        assert set(targets) <= simulation.indexed_urls


def generate_site(generator):
    """Returns links, redirects and the expected secured targets."""
    public_urls = [ROOT, *(f"{generator.choice([ROOT, CDN])}p{index}" for index in range(8))]
    staff_urls = [f"{STAFF}s{index}" for index in range(5)]
    links = {url: [] for url in public_urls + staff_urls}
    for index, url in enumerate(public_urls[1:], start=1):
        links[generator.choice(public_urls[:index])].append(url)
    for index, url in enumerate(staff_urls):
        links[generator.choice(public_urls + staff_urls[:index])].append(url)
    redirects, expected = {}, set()
    for number in range(6):
        chain = [f"{generator.choice([ROOT, CDN])}t{number}-{index}" for index in range(3)]
        chain = chain[: generator.randint(1, 3)]
        redirects |= dict(zip([f"{STAFF}r{number}", *chain], chain, strict=False))
        links[generator.choice(public_urls + staff_urls)].append(f"{STAFF}r{number}")
        links[chain[-1]] = generator.sample(public_urls[:1], generator.randint(0, 1))
        for url in chain:
            if generator.random() < 0.5:
                links[generator.choice(staff_urls)].append(url)
        # A public link to one hop makes the rest of the chain public.
        first_public_index = generator.randrange(2 * len(chain))
        for url in chain[first_public_index : first_public_index + 1]:
            links[generator.choice(public_urls)].append(url)
        expected.update(chain[:first_public_index])
    return links, redirects, expected


def count_partitions(_bus, topic):
    """Enough to give the two hosts different owners."""
    assert compute_partition("h.test", 3) != compute_partition("cdn.test", 3)
    return 3 if topic in (Topic.RESULTS, Topic.URLS) else 1


def crawl_in_random_order(simulation, generator):
    """Completes leases late and out of order, and restarts the frontier."""
    leases = []
    for _ in range(1000):
        leases += simulation.run_step(0.1)
        if leases and generator.random() < 0.7:
            simulation.complete_leases(leases.pop(generator.randrange(len(leases))))
        if generator.random() < 0.05:
            simulation.restart_frontier()
        if simulation.current_run.state == "complete":
            return
    raise AssertionError("the crawl did not complete in 1000 steps")


@pytest.mark.parametrize("is_credential_late", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_the_secured_targets_do_not_depend_on_the_order(
    tmp_path, monkeypatch, seed, is_credential_late
):
    if seed % 2:
        monkeypatch.setattr(SqliteBus, "get_partition_count", count_partitions)
    generator = random.Random(seed)
    links, redirects, expected = generate_site(generator)
    first_config = CONFIG if is_credential_late else CONFIG + CREDENTIAL
    with Simulation(tmp_path, first_config, create_web(links, redirects)) as simulation:
        crawl_in_random_order(simulation, generator)
        if is_credential_late:
            simulation.send_command("pause")
            simulation.apply_config(CONFIG + CREDENTIAL)
            assert not any(simulation.run_step(1) for _ in range(30))
        assert simulation.indexed_urls == set(links)
        assert {
            url for url in get_secured_urls(simulation) if not url.startswith(STAFF)
        } == expected
