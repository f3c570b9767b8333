"""A schedule that is applied to running services."""

import time

from tests.support.cli import wait_until
from tests.support.console import Console
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import build_page


@thorough_on_cluster
def test_continuous_crawler_stops_outside_its_new_windows(any_cli, serve_site):
    site = serve_site(
        {f"/{index}": build_page(f"page {index}") for index in range(1000)}
    ).add_home_page()
    settings = f'start_urls = ["{site / ""}"]\ndelay = 0.5\n'
    any_cli.write_config(settings)
    console = Console(any_cli, "serve")
    wait_until(lambda: len(site.requested_paths) > 1)
    start_time = time.strftime("%H:%M", time.gmtime(time.time() + 6 * 3600))
    any_cli.write_config(settings + f'schedule = [{{start = "{start_time}", duration = "1h"}}]')
    any_cli.run_command("apply")
    wait_until(lambda: console.get_json("status")["state"] == "stopped")
    status = console.get_json("status")
    assert status["stopped_by"] == "time_limit"
    assert status["queued"] > 0
    console.stop()
