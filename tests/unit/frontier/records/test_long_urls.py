"""A long or repetitive URL is a URL trap only if the content does not contradict that."""

import pytest

from tests.support.shuffled_crawl import ShuffledCrawl, generate_word
from tests.support.site import build_page

CHAINS = {
    "repeated segments": ["/a" * depth + "/" for depth in range(1, 8)],
    "siblings in a deep directory": [f"{'/x/y' * 20}/{generate_word(n)}" for n in range(30)],
    "many parameters": [f"/map?{'on=1&' * 60}name={generate_word(n)}" for n in range(5)],
    "a growing cursor": [f"/feed?after={'x' * length}" for length in range(1, 60)],
}


@pytest.mark.parametrize("paths", CHAINS.values(), ids=CHAINS)
def test_a_chain_of_distinct_pages_is_crawled_whole(tmp_path, paths):
    chain = ["/", *paths]
    routes = {
        path: build_page(generate_word(path), *chain[index + 1 :][:1])
        for index, path in enumerate(chain)
    }
    with ShuffledCrawl(tmp_path, routes) as crawl:
        assert crawl.run_to_end().indexed_paths == routes.keys()


@pytest.mark.parametrize(
    ("get_text", "max_fetch_count"), [(lambda target: "same", 6), (generate_word, 12)]
)
def test_a_growing_path_ends_sooner_if_its_content_repeats(tmp_path, get_text, max_fetch_count):
    def get_response(target):
        return target.startswith("/s/") and build_page(get_text(target), "a/")

    with ShuffledCrawl(tmp_path, {"/": build_page("front", "/s/")}, get_response) as crawl:
        assert list(crawl.run_to_end(max_fetches=100).reasons.values()).count("infinite_space") == 1
        assert len(crawl.fetched_urls) <= max_fetch_count
