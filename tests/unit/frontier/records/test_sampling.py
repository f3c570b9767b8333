"""File extensions and session parameters suggest an exclusion, which a sample tests."""

import random
import re
from itertools import count

import pytest

from tests.support.shuffled_crawl import ORIGIN, ShuffledCrawl, generate_word
from tests.support.site import MockResponse, build_page, build_redirect

IMAGE = MockResponse(b"\x89PNG\r\n\x1a\n", content_type="image/png")
SEEDS = range(4)


def generate_id(seed):
    return f"{random.Random(seed).getrandbits(128):032x}"


def add_front_page(routes, seed, *other_links):
    links = [*routes, *other_links]
    random.Random(seed).shuffle(links)
    return routes | {"/": build_page("front", *links)}


@pytest.mark.parametrize("seed", SEEDS)
def test_pages_named_like_files_are_indexed_and_real_files_are_only_sampled(tmp_path, seed):
    pages = {
        f"/wiki/{generate_word(index)}.js": build_page(generate_word(index)) for index in range(40)
    }
    pages |= {
        f"/view/{index}.png": build_page(generate_word(f"view{index}")) for index in range(150)
    }
    pages["/files/Node.js"] = build_page("runtime")
    files = {f"/photos/{index}/full.png": IMAGE for index in range(100)}
    files |= {
        f"/files/lib{index}.js": MockResponse("let a = 1", content_type="text/plain")
        for index in range(100)
    }
    files |= {
        f"/code/{index}.js": MockResponse("let a = 1", content_type="text/html")
        for index in range(100)
    }
    broken_links = [f"/view/{index}.png" for index in range(150, 450)]
    routes = add_front_page(pages | files, seed, *broken_links)
    with ShuffledCrawl(tmp_path, routes, seed=seed) as crawl:
        assert crawl.run_to_end().indexed_paths == {"/", *pages}
        assert set(map(crawl.reasons.get, files)) == {"file_type"}
        crawl.repeat_crawl("full")
        assert crawl.indexed_paths == {"/", *pages}
        assert len({url.removeprefix(ORIGIN) for url in crawl.fetched_urls} & files.keys()) == 16


@pytest.mark.parametrize("seed", SEEDS)
def test_a_capitalized_page_is_found_among_scripts_that_are_only_sampled(tmp_path, seed):
    script = MockResponse("let a = 1", content_type="text/javascript")
    names = [*map(generate_word, range(60)), *(f"lib{index}" for index in range(60))]
    files = {f"/wiki/{name}.js": script for name in names}
    pages = {"/wiki/Node.js": build_page("runtime"), "/wiki/D3.js": build_page("charts")}
    with ShuffledCrawl(tmp_path, add_front_page(files | pages, seed), seed=seed) as crawl:
        assert crawl.run_to_end().indexed_paths == {"/", *pages}
        assert len({url.removeprefix(ORIGIN) for url in crawl.fetched_urls} & files.keys()) == 13


def test_redirects_to_other_files_confirm_the_exclusion(tmp_path):
    routes = {
        f"/img/{index}.png": build_redirect(f"http://cdn.example/{index}.png")
        for index in range(50)
    }
    with ShuffledCrawl(tmp_path, add_front_page(routes, 0)) as crawl:
        assert len(crawl.run_to_end().fetched_urls) == 4


def test_an_operator_can_recrawl_a_url_that_the_sample_excluded(tmp_path):
    routes = {f"/img/{index}.png": IMAGE for index in range(9)} | {
        "/img/9.png": build_page("caption")
    }
    with ShuffledCrawl(tmp_path, routes | {"/": build_page("front", *routes)}) as crawl:
        assert crawl.run_to_end().reasons["/img/9.png"] == "file_type"
        crawl.request_recrawl(f"{ORIGIN}/img/9.png")
        assert crawl.repeat_crawl().reasons["/img/9.png"] == "indexed"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_chain", [False, True])
@pytest.mark.parametrize("template", ["", "menu item " * 200], ids=["bare", "template"])
def test_stories_with_a_session_like_parameter_are_all_indexed(tmp_path, seed, is_chain, template):
    paths = [f"/story?sid={generate_id(index)}" for index in range(20)]
    paths += [f"/talk?session_id={index}" for index in range(20)]
    routes = {
        path: build_page(f"{template} {generate_word(path)}", *paths[index + 1 :][:is_chain])
        for index, path in enumerate(paths)
    }
    routes = (
        routes | {"/": build_page("front", paths[0])} if is_chain else add_front_page(routes, seed)
    )
    with ShuffledCrawl(tmp_path, routes, seed=seed) as crawl:
        assert crawl.run_to_end().reasons == dict.fromkeys(routes, "indexed")


@pytest.mark.parametrize("seed", SEEDS)
def test_identical_stories_do_not_hide_the_others(tmp_path, seed):
    routes = {f"/story?sid={generate_id(index)}": build_page("withdrawn") for index in range(30)}
    distinct_path = f"/story?sid={generate_id(30)}"
    routes[distinct_path] = build_page("news")
    with ShuffledCrawl(tmp_path, add_front_page(routes, seed), seed=seed) as crawl:
        assert distinct_path in crawl.run_to_end().indexed_paths


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("story_count", [1, 6])
@pytest.mark.parametrize(
    "default_response", [None, build_page("Choose a story")], ids=["404", "200"]
)
def test_a_content_id_on_all_links_of_a_page_is_kept(tmp_path, seed, story_count, default_response):
    routes, front_links = {}, []
    for index in range(story_count):
        views = ("story", "comments", "photos", "map")
        paths = [f"/{view}?sid={generate_id(index)}" for view in views]
        routes |= {path: build_page(generate_word(path), *paths) for path in paths}
        front_links += paths[:2]
    routes["/"] = build_page("front", *front_links)

    def get_response(target):
        return default_response if target[1:] in views else None

    with ShuffledCrawl(tmp_path, routes, get_response, seed=seed) as crawl:
        assert crawl.run_to_end().indexed_paths >= routes.keys()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("keeps_session", [False, True])
def test_a_session_id_on_few_links_is_confirmed_by_content(tmp_path, seed, keeps_session):
    session_numbers = count()

    def get_response(target):
        match = re.fullmatch(r"/(?:t(\d))?(?:\?sid=(\w+))?", target)
        if not match:
            return None
        session_id = (keeps_session and match[2]) or generate_id(next(session_numbers))
        indexes = [(int(match[1] or 9) + step) % 10 for step in (1, 2)]
        stamp = "" if keeps_session else f"Generated for request {next(session_numbers)}"
        links = [f"/t{index}?sid={session_id}" for index in indexes]
        return build_page(f"{generate_word(match[1] or '')} {stamp}", *links)

    with ShuffledCrawl(tmp_path, {}, get_response, seed=seed) as crawl:
        assert crawl.run_to_end(max_fetches=100).indexed_paths == FORUM_PATHS
        assert len(crawl.fetched_urls) <= 4 * len(FORUM_PATHS)


def create_forum(create_link, get_banner=lambda: ""):
    """Ten topics. `create_link` gets a path and the response's new session ID."""
    session_numbers = count()

    def get_response(target):
        match = re.fullmatch(r"/(t\d|)(?:\?sid=\w+)?", target)
        if not match:
            return None
        session_id = generate_id(next(session_numbers))
        links = [create_link(f"/t{index}", session_id) for index in range(10)]
        return build_page(f"{generate_word(match[1])} {get_banner()}", *links)

    return get_response


FORUM_PATHS = {"/", *(f"/t{index}" for index in range(10))}


def test_a_session_id_on_all_links_costs_no_request(tmp_path):
    forum = create_forum("{}?sid={}".format, random.Random(0).random)
    with ShuffledCrawl(tmp_path, {}, forum) as crawl:
        assert crawl.run_to_end().reasons == dict.fromkeys(FORUM_PATHS, "indexed")
        assert len(crawl.fetched_urls) == len(FORUM_PATHS)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_session_id_that_differs_on_each_link_is_found_by_sampling(tmp_path, seed):
    forum = create_forum(lambda path, session_id: f"{path}?sid={generate_id(path + session_id)}")
    with ShuffledCrawl(tmp_path, {}, forum, seed=seed) as crawl:
        assert crawl.run_to_end(max_fetches=100).indexed_paths == FORUM_PATHS
        assert len(crawl.fetched_urls) <= 4 * len(FORUM_PATHS)
        assert crawl.repeat_crawl("full").indexed_paths == FORUM_PATHS


def test_a_session_id_with_a_rotating_banner_ends(tmp_path):
    numbers = count()

    def get_response(target):
        number = next(numbers)
        text = f"Your cart is empty. {generate_word(number)}"
        return target.startswith("/cart") and build_page(text, f"/cart?sid={generate_id(number)}")

    routes = {"/": build_page("front", "/cart")}
    with ShuffledCrawl(tmp_path, routes, get_response, toml="max_repeats = 20") as crawl:
        assert crawl.run_to_end(max_fetches=100).has_ended and len(crawl.fetched_urls) == 22
