"""The features of generated sites whose pages look redundant, but must be kept."""

import re
from itertools import combinations

from tests.unit.reporter.diet.generated_site import ORIGIN, format_links
from tests.unit.reporter.diet.waste_features import WasteSite

DISTINCT_CONTENT_FEATURES = [
    "id_parameter",
    "partly_ignored_parameter",
    "pagination",
    "languages",
    "versions",
    "variant_without_original",
    "bridge_variant",
    "calendar_with_events",
    "prices",
    "fares",
]


class FeatureSite(WasteSite):
    def generate_hidden_marker(self):
        """Returns a marker that is not part of the page's text."""
        return f"<!-- {self.generate_content(0)} -->"

    def add_id_parameter(self, name=None):
        path = f"{self.generate_path()}.php"
        name = name or self.rng.choice(["id", self.generate_name()])
        format_id = self.rng.choice(
            [str, lambda n: self.generate_name(), lambda n: f"{n * 7**20 % 16**16:016x}"]
        )
        links = [f"{path}?{name}={format_id(n)}" for n in range(1, self.rng.randint(4, 30))]
        for link in [path, *links]:
            self.add_page(link, "Item", self.generate_content(self.rng.choice([0, 2])))
        self.add_hub_page(self.generate_path(), [path, *links])

    def add_partly_ignored_parameter(self):
        self.add_id_parameter(self.add_ignored_parameter())

    def add_pagination(self):
        path, name = self.generate_path(), self.rng.choice(["page", self.generate_name()])
        items = self.generate_articles()
        self.add_articles(items)
        self.add_hub_page(self.generate_path(), items)
        urls = [path, *(f"{path}?{name}={n}" for n in range(2, len(items) // 3 + 1))]
        for index, url in enumerate(urls):
            entries = list(items)[3 * index :][:3]
            # Only the selection of entries distinguishes the page.
            text = " ".join(items[entry][0] for entry in entries) + self.generate_hidden_marker()
            self.add_page(url, "Archive", f"Page {index + 1} {text}", [*entries, *urls])
        self.home_links.append(path)

    def add_languages(self):
        name, articles = self.rng.choice(["lang", self.generate_name()]), self.generate_articles()
        for path, (title, text) in articles.items():
            variants = [f"{path}?{name}={language}" for language in ("fr", "de")]
            self.add_page(path, title, text, variants)
            for variant in variants:
                self.add_page(variant, title, self.generate_content(2))
        self.add_hub_page(self.generate_path(), articles)

    def add_versions(self):
        directory, articles = self.generate_name(), self.generate_articles()
        versions = self.rng.choice([("v1", "v2"), ("3.10", "3.11"), self.generate_names(2)])
        changed_paths = self.rng.sample(list(articles), 2)
        for version in versions:
            urls = [f"/{directory}/{version}{path}" for path in articles]
            for (path, (title, text)), url in zip(articles.items(), urls, strict=True):
                note = f"The limit is {next(self._counter) % 999} {self.generate_hidden_marker()}"
                self.add_page(url, title, f"{text} {note if path in changed_paths else ''}", urls)
            self.home_links.append(urls[0])

    def add_variant_without_original(self):
        suffix = self.rng.choice(["/print", "?print=1"])
        articles = self.add_articles_with_variants(lambda path: {path + suffix: ""})
        variant = re.sub(r"(\w)(\.\w+)?$", r"\g<1>77\2", next(iter(articles))) + suffix
        self.add_page(variant, self.generate_name(), self.generate_content())
        self.add_hub_page(self.generate_path(), [variant])

    def add_bridge_variant(self):
        """One redundant variant has the only links to some articles."""
        name, linked_articles = self.generate_name(), self.generate_articles()
        suffix = self.rng.choice([f"/{name}", f"?{name}=all"])
        articles = self.add_articles_with_variants(lambda path: {path + suffix: ""})
        bridge_url = ORIGIN + self.rng.choice(list(articles)) + suffix
        links = format_links(linked_articles)
        self.pages[bridge_url] = self.pages[bridge_url].replace("</body>", f"{links}</body>")
        self.add_articles(linked_articles)

    def add_calendar_with_events(self):
        self.add_calendar(self.rng.sample(range(-3, 5), 2))

    def add_prices(self):
        """The variants differ in one number, which is their content."""
        name, articles = self.generate_name(), self.generate_articles()
        for path, (title, text) in articles.items():
            variants = [f"{path}?{name}={size}" for size in ("small", "large")]
            for url in [path, *variants]:
                price = f"Price {self.rng.randrange(10**5) / 100} {self.generate_hidden_marker()}"
                self.add_page(url, title, f"{text} {price}", variants)
        self.add_hub_page(self.generate_path(), articles)

    def add_fares(self):
        """Each combination of two parameters has content of its own."""
        path, (from_name, to_name) = self.generate_path(), self.generate_names(2)
        cities = self.generate_names(5)
        routes = {
            f"{path}?{from_name}={start}&{to_name}={end}": f"{start} {end}"
            for start, end in combinations(cities, 2)
        }
        for url, route in routes.items():
            fare = f"{self.rng.randrange(100, 10**4)} {self.generate_hidden_marker()}"
            self.add_page(url, "Fares", f"{route} {fare}", routes)
        self.add_page(path, "Fares", " ".join(cities), routes)
        self.home_links.append(path)
