"""A site whose names, URL formats and sizes are derived from a random seed.

Each distinct page contains a marker word that no other page has.
"""

import random
import re
from itertools import count

ORIGIN = "http://site.test"
_MARKER = re.compile(r"zq[a-z]+")


def find_markers(html):
    return set(_MARKER.findall(html)) if isinstance(html, str) else set()


def format_links(urls):
    return "".join(f'<a href="{url}"></a>' for url in urls)


class GeneratedSite:
    """Call it with a URL to get HTML or None. Each of `features` names an `add_*` method."""

    def __init__(self, seed, features):
        self.rng = rng = random.Random(seed)
        self._used_names, self._counter = set(), count(rng.randrange(10**6))
        self.vocabulary = [self.generate_name() for _ in range(rng.choice([40, 300, 3000]))]
        self._menu_text = self.generate_prose(rng.choice([5, 60, 400]))
        # The footer changes with each request.
        self.format_footer = rng.choice(
            [
                lambda n: "",
                lambda n: f"Generated 2027-01-02 {n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}",
                lambda n: f"Served in 0.0{n % 97} s, request {n * 2654435761 % 16**12:012x}",
                lambda n: f"{1_800_000_000 + n}.{n % 1000}",
            ]
        )
        self.pages, self.page_factories, self.home_links = {}, [], []
        # They match the fetches that a perfect rule would save.
        self.waste_predicates = []
        for feature in features:
            getattr(self, f"add_{feature}")()

    def __call__(self, url):
        if url == f"{ORIGIN}/":
            html = self.render_page("Home", "Welcome", self.home_links)
        else:
            generated = (create_page(url) for create_page in self.page_factories)
            html = self.pages.get(url) or next(filter(None, generated), None)
        if not html:
            return None
        return html.replace("</body>", f"<p>{self.format_footer(next(self._counter))}</p></body>")

    @property
    def toml(self):
        return f'start_urls = ["{ORIGIN}/"]\nfollow = [".test/"]\nmax_repeats = 60\n'

    def is_waste(self, url):
        return any(predicate(url) for predicate in self.waste_predicates)

    def generate_name(self):
        while True:
            syllable_count = self.rng.randint(2, 4)
            name = "".join(
                self.rng.choice("bdfgklmnrstw") + self.rng.choice("aeiou")
                for _ in range(syllable_count)
            )
            if name not in self._used_names:
                self._used_names.add(name)
                return name

    def generate_names(self, name_count):
        return [self.generate_name() for _ in range(name_count)]

    def generate_path(self):
        return f"/{self.generate_name()}"

    def generate_prose(self, word_count):
        return " ".join(self.rng.choices(self.vocabulary, k=word_count))

    def generate_content(self, word_count=None):
        """Returns a new marker, followed by prose."""
        word_count = self.rng.choice([0, 15, 120]) if word_count is None else word_count
        return f"zq{self.generate_name()} {self.generate_prose(word_count)}"

    def render_page(self, title, text, links=(), breadcrumb="", has_menu=True):
        menu = f'<nav><a href="{ORIGIN}/">Home</a> {breadcrumb} {self._menu_text}</nav>'
        body = f"{menu if has_menu else ''}<p>{text}</p>{format_links(links)}"
        return f"<html><head><title>{title}</title></head><body>{body}</body>"

    def add_page(self, path, *args, is_waste=False, **kwargs):
        """Passes the other arguments to render_page."""
        url = path if "//" in path else ORIGIN + path
        self.pages[url] = self.render_page(*args, **kwargs)
        if is_waste:
            self.waste_predicates.append(url.__eq__)

    def add_articles(self, articles):
        for path, (title, text) in articles.items():
            self.add_page(path, title, text)

    def add_hub_page(self, path, links):
        self.add_page(path, self.generate_name(), self.generate_content(5), links)
        self.home_links.append(path)

    def generate_articles(self, directory=None):
        """Returns a title and a text for each of some new paths."""
        directory, rng = directory or self.generate_name(), self.rng
        path_format = rng.choice(
            ["/{}/{n}", "/{}/{slug}.html", "/{}/{slug}-{n}", "/{}/2019/item{n}.php"]
        )
        first_number = rng.choice([1, 5000])
        articles = {}
        for number in range(first_number, first_number + rng.randint(14, 30)):
            path = path_format.format(directory, n=number, slug=self.generate_name())
            articles[path] = " ".join(self.generate_names(2)), self.generate_content()
        return articles

    def add_articles_with_variants(self, get_variants, has_menu=True):
        """`get_variants` maps a path to its redundant variants, each with the text that it adds."""
        articles = self.generate_articles()
        for path, (title, text) in articles.items():
            variants = get_variants(path)
            self.add_page(path, title, text, variants)
            for variant, added_text in variants.items():
                body = text if has_menu else f"{text} {added_text}"
                self.add_page(variant, title, body, [path], added_text, has_menu, is_waste=True)
        self.add_hub_page(f"{self.generate_path()}/", articles)
        return articles
