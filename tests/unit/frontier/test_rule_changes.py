"""How a change of rules affects known URLs, on a simulated clock."""

import pytest

from crawlsight.common.model.attempt import Attempt
from tests.support.simulation import DAY, HOUR, Page, Simulation, create_star_site, parse_timestamp

ROOT = "http://a/"
CONFIG = f'start_urls = ["{ROOT}"]\nmode = "full"\n'
MONDAY = parse_timestamp("2027-03-01T00:00Z")


def start_serving(directory, toml, web):
    return Simulation(directory, toml, web, is_serving=True, now=MONDAY)


def test_new_rules_take_effect_on_known_urls_without_a_refetch(tmp_path):
    web = create_star_site(ROOT, 4)
    with start_serving(tmp_path, CONFIG + 'do_not_crawl = ["/0$"]', web) as simulation:
        simulation.advance_time()
        simulation.apply_config(CONFIG + 'do_not_crawl = ["/1$"]\nno_index = ["/2$"]')
        assert simulation.advance_time() == [f"{ROOT}0"]
        assert simulation.indexed_urls == {ROOT, f"{ROOT}0", f"{ROOT}3"}
        simulation.apply_config(CONFIG)
        assert simulation.advance_time() == [] and simulation.indexed_urls == set(web)


def test_a_parameter_that_is_no_longer_stripped_brings_its_urls_back(tmp_path):
    variants = {f"{ROOT}p?id={index}": Page(f"item {index}") for index in range(3)}
    web = {ROOT: Page("front", list(variants)), f"{ROOT}p": Page("list")} | variants
    with start_serving(tmp_path, CONFIG + 'strip_parameters = ["id"]', web) as simulation:
        assert simulation.advance_time() == [ROOT, f"{ROOT}p"]
        simulation.apply_config(CONFIG)
        assert simulation.advance_time() == list(variants)


@pytest.mark.parametrize(
    ("reason", "irrelevant_setting", "relevant_setting"),
    [
        ("too_large", 'max_download_size = "1MB"', 'max_download_size = "90MB"'),
        ("timeout", "timeout = 5", "timeout = 60"),
        ("tls", "timeout = 60", 'ca_file = "ours.pem"'),
        (
            "auth_required",
            '[[credentials]]\nurl_prefix = "http://a/x"\ntype = "bearer"\ntoken_env = "T"',
            '[[credentials]]\nurl_prefix = "http://a/1"\ntype = "bearer"\ntoken_env = "T"',
        ),
    ],
)
def test_only_a_setting_that_may_fix_a_url_queues_it(
    tmp_path, reason, irrelevant_setting, relevant_setting
):
    web = create_star_site(ROOT, 3) | {f"{ROOT}1": Attempt(at=0, reason=reason)}
    with start_serving(tmp_path, CONFIG, web) as simulation:
        simulation.advance_time()
        simulation.web = create_star_site(ROOT, 3)
        simulation.apply_config(CONFIG + irrelevant_setting)
        assert simulation.advance_time() == []
        simulation.apply_config(CONFIG + relevant_setting)
        assert simulation.advance_time() == [f"{ROOT}1"] and f"{ROOT}1" in simulation.indexed_urls


def test_queued_urls_follow_their_scope_to_another_crawler(tmp_path):
    web = create_star_site(ROOT, 20)
    with start_serving(tmp_path, CONFIG + "delay = 10", web) as simulation:
        early_urls = simulation.advance_time(60)
        simulation.apply_config(f'mode = "full"\n[crawlers.successor]\nstart_urls = ["{ROOT}"]')
        assert (
            set(early_urls + simulation.advance_time(HOUR)) == set(web) == simulation.indexed_urls
        )
        assert {record.crawler for record in simulation.records.values()} == {"successor"}
        assert [(run.crawler, run.state) for run in simulation.run_history] == [
            ("default", "stopped"),
            ("successor", "complete"),
        ]


def test_the_mode_can_change_while_it_serves(tmp_path):
    with start_serving(tmp_path, CONFIG, create_star_site(ROOT, 3)) as simulation:
        assert len(simulation.advance_time(2 * DAY, tick=HOUR)) == 4
        simulation.apply_config(CONFIG.replace("full", "continuous"))
        assert len(simulation.advance_time(DAY, tick=HOUR)) > 4
        simulation.apply_config(CONFIG)
        assert (
            simulation.advance_time(2 * DAY, tick=HOUR) == []
            and simulation.current_run.state == "complete"
        )
