"""Each check of the chaos suite detects the violation that it is for."""

from collections import Counter
from contextlib import closing

from tests.chaos.checks import list_politeness_violations, list_repeated_requests
from tests.chaos.experiment import Experiment, run_baseline
from tests.chaos.generated_web import GeneratedWeb, PolitenessLimit
from tests.support.site import LoggedRequest, MockResponse


def create_requests(*spans):
    return [LoggedRequest(f"/{index}", {}, *span) for index, span in enumerate(spans)]


def test_load_and_delay_are_accepted_up_to_their_limits():
    assert not list_politeness_violations(
        create_requests((1, 3), (2, 4), (3, 5)), PolitenessLimit(2)
    )
    assert list_politeness_violations(create_requests((1, 3), (2, 4), (2.9, 5)), PolitenessLimit(2))
    assert not list_politeness_violations(
        create_requests((1, 2), (2.5, 3)), PolitenessLimit(1, delay=0.5)
    )
    assert list_politeness_violations(
        create_requests((1, 2), (2.4, 3)), PolitenessLimit(1, delay=0.5)
    )


def test_one_extra_request_per_lease_is_allowed_only_after_a_resume():
    steady, extra, second_extra = [(10, 11), (11, 12), (12, 13)], (10.5, 11.5), (12.2, 12.8)
    assert not list_politeness_violations(
        create_requests(*steady, extra), PolitenessLimit(1), resumed_at=10.4
    )
    assert list_politeness_violations(
        create_requests(*steady, extra, second_extra), PolitenessLimit(1), resumed_at=10.4
    )
    assert list_politeness_violations(
        create_requests(*steady, extra), PolitenessLimit(1), resumed_at=1
    )


def test_only_requests_beyond_the_baseline_are_repeats():
    expected = Counter(["/broken", "/broken", "/a"])
    assert not list_repeated_requests(expected, ["/broken", "/a", "/broken"])
    assert list_repeated_requests(expected, ["/a", "/a"])


def test_a_faulty_crawl_fails_every_check(tmp_path):
    with closing(GeneratedWeb(0, pages_per_slot=1)) as web:
        web.limits[web.sites[0]] = PolitenessLimit(1)
        baseline = run_baseline(web, tmp_path / "baseline")
        with closing(Experiment(web, tmp_path / "wrong", 0, timeout=60)) as experiment:
            web.is_slow, experiment.exactly_once_until = False, float("inf")
            web.sites[-1].routes["/near/linked"] = MockResponse("broken", 500)
            web.limits[web.sites[0]] = PolitenessLimit(1, delay=600)
            crawl = experiment.start_process("crawl", "crawl")
            assert experiment.wait_for_exit(crawl) == 0
            crawl.log_file.write_text("Traceback")
            experiment.record_fault("injected after the last page")
            results = experiment.run_checks(baseline)
    failed = {check for check, violations in results.items() if violations}
    assert failed == {"mid-crawl", "outcomes", "index", "polite", "once", "logs"}
