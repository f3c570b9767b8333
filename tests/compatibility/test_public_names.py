"""Every command, option, setting, metric and route of a release still exists."""

from . import recorded_commands
from .public_names import collect_public_names


def test_every_released_name_exists(release):
    current_names = collect_public_names()
    for category, released_names in release.read_json("interface")["names"].items():
        assert released_names, category
        assert set(released_names) - set(current_names[category]) == set(), category


def test_every_released_route_exists(cli, release, restore):
    """Without a token the console refuses each request, so none of them changes the crawl."""
    restore(cli, "crawl")
    console = recorded_commands.open_console(cli)
    del console.headers["Authorization"]
    assert console.get("/no-such-route").status_code == 404
    for method, path in release.read_json("interface")["routes"]:
        response = console.request(method, path.format(kind="csv"))
        assert response.status_code not in (404, 405), f"{method} {path}"
    console.stop()
