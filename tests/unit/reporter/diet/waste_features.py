"""The features of generated sites that produce redundant URLs."""

import calendar
import random
from itertools import permutations, product

from tests.unit.reporter.diet.generated_site import ORIGIN, GeneratedSite

WASTE_FEATURES = [
    "ignored_parameter",
    "session_ids",
    "facets",
    "reordered_parameters",
    "print_views",
    "case_variants",
    "calendar",
    "mirrored_directory",
    "mirrored_host",
    "soft_404s",
]


class WasteSite(GeneratedSite):
    def add_ignored_parameter(self):
        """Returns the name of the parameter."""
        name = self.generate_name()
        breadcrumbs = {
            self.generate_name(): self.generate_prose(self.rng.randint(0, 4))
            for _ in range(self.rng.randint(1, 4))
        }
        self.add_articles_with_variants(
            lambda path: {f"{path}?{name}={value}": text for value, text in breadcrumbs.items()}
        )
        return name

    def add_session_ids(self):
        name, articles = self.generate_name(), self.generate_articles()
        id_length = self.rng.choice([12, 32])
        hub_paths = [self.generate_path() for _ in range(self.rng.randint(3, 6))]
        linked_paths = list(articles)[:3]
        for hub_path in hub_paths:
            query = f"?{name}={self.rng.getrandbits(4 * id_length):0{id_length}x}"
            self.add_hub_page(hub_path, [path + query for path in articles])
            links = [path + query for path in linked_paths]
            for path, (title, text) in articles.items():
                self.add_page(path + query, title, text, links, is_waste=hub_path != hub_paths[0])
                self.add_page(path, title, text, linked_paths)

    def add_facets(self):
        rng, shop_path, items = self.rng, self.generate_path(), self.generate_articles()
        filters = {self.generate_name(): self.generate_names(rng.randint(2, 3)) for _ in range(2)}
        sort_name = self.generate_name()
        page_name, page_size = rng.choice(["page", self.generate_name()]), rng.choice([8, 50])
        facets = filters | {sort_name: self.generate_names(2)}
        attributes = {
            path: {name: rng.choice(values) for name, values in filters.items()} for path in items
        }
        self.add_articles(items)

        def format_url(parameters):
            query = "&".join(f"{name}={value}" for name, value in sorted(parameters.items()))
            return f"{shop_path}?{query}".rstrip("?")

        for values in product(*([None, *values] for values in facets.values())):
            selected = {name: value for name, value in zip(facets, values, strict=True) if value}
            matches = [
                path
                for path in items
                if all(selected.get(n, value) == value for n, value in attributes[path].items())
            ]
            random.Random(selected.get(sort_name, "")).shuffle(matches)
            facet_links = [
                format_url(selected | {name: value}) for name in facets for value in facets[name]
            ]
            for number, offset in enumerate(range(0, max(len(matches), 1), page_size), start=1):
                entries = matches[offset : offset + page_size]
                text = f"{len(matches)} results {' '.join(selected.values())}: "
                text += ", ".join(items[path][0] for path in entries)
                links = [*entries, *facet_links]
                if offset + page_size < len(matches):
                    links.append(format_url(selected | {page_name: number + 1}))
                url = format_url(selected | {page_name: number} if offset else selected)
                self.add_page(url, "Shop", text, links, is_waste=bool(selected))
        self.home_links.append(shop_path)

    def add_reordered_parameters(self):
        path, names = f"{self.generate_path()}.cgi", self.generate_names(self.rng.randint(2, 3))
        links = []
        for number in range(self.rng.randint(10, 20)):
            title, text = self.generate_name(), self.generate_content()
            pairs = [f"{name}={number * 7 + index}" for index, name in enumerate(names)]
            for index, permutation in enumerate(permutations(pairs)):
                links.append(f"{path}?{'&'.join(permutation)}")
                self.add_page(links[-1], title, text, is_waste=index > 0)
        self.add_hub_page(self.generate_path(), links)

    def add_print_views(self):
        word = self.rng.choice(["print", "printable", self.generate_name()])
        url_format = self.rng.choice(
            ["/{word}{path}", "{path}/{word}", "{path}?{word}=1", "{path}.{word}"]
        )
        notice = f"Printed copy {self.generate_prose(3)}"
        self.add_articles_with_variants(
            lambda path: {url_format.format(word=word, path=path): notice}, has_menu=False
        )

    def add_case_variants(self):
        change_case = self.rng.choice(
            [str.upper, str.title, lambda path: path[:2].upper() + path[2:]]
        )
        self.add_articles_with_variants(lambda path: {change_case(path): ""})

    def add_calendar(self, event_offsets=()):
        """A month is year * 12 + its index. `event_offsets` count months from the start page."""
        path, start_month = self.generate_path(), 2027 * 12
        query_format = f"{{}}?{self.generate_name()}={{y}}-{{m:02}}"
        url_format = self.rng.choice(["{}/{y}/{m:02}", "{}?year={y}&month={m}", query_format])
        urls = {
            month: ORIGIN + url_format.format(path, y=month // 12, m=month % 12 + 1)
            for month in range(start_month - 150, start_month + 150)
        }
        months = {url: month for month, url in urls.items()}
        events = {
            start_month + offset: (self.generate_content(3), self.generate_path())
            for offset in event_offsets
        }
        for _, event_path in events.values():
            self.add_page(event_path, self.generate_name(), self.generate_content())

        def render_month(url):
            if url not in months:
                return None
            month = months[url]
            days = range(1, calendar.monthrange(month // 12, month % 12 + 1)[1] + 1)
            text, *links = events.get(month, ["Nothing planned"])
            links += [urls[other] for other in (month - 1, month + 1) if other in urls]
            title = f"{calendar.month_name[month % 12 + 1]} {month // 12}"
            return self.render_page(title, f"Mon Tue Wed {' '.join(map(str, days))} {text}", links)

        self.page_factories.append(render_month)
        offsets = [0, *event_offsets]
        needed = range(start_month + min(offsets), start_month + max(offsets) + 1)
        self.waste_predicates.append(lambda url: url in months and months[url] not in needed)
        self.home_links.append(urls[start_month])

    def add_mirrored_directory(self):
        self._add_mirror(lambda directory: f"{self.generate_path()}/")

    def add_mirrored_host(self):
        self._add_mirror(lambda directory: f"http://{self.generate_name()}.test/{directory}/")

    def _add_mirror(self, get_mirror_root):
        directory, breadcrumb = self.generate_name(), self.generate_prose(self.rng.randint(0, 3))
        articles, mirror_root = self.generate_articles(directory), get_mirror_root(directory)
        root = f"/{directory}/"
        articles[root] = self.generate_name(), self.generate_content()
        mirrors = {path: mirror_root + path.removeprefix(root) for path in articles}
        for path, (title, text) in articles.items():
            self.add_page(path, title, text, articles)
            self.add_page(mirrors[path], title, text, mirrors.values(), breadcrumb, is_waste=True)
        self.home_links.append(root)
        self.add_hub_page(self.generate_path(), [mirror_root])

    def add_soft_404s(self):
        articles = self.generate_articles()
        article_directory = next(iter(articles)).rpartition("/")[0]
        directory = self.rng.choice([self.generate_path(), article_directory])
        missing_paths = [f"{directory}/{90_000 + n}" for n in range(self.rng.randint(12, 30))]
        self.add_articles(articles)
        for path in missing_paths:
            text = f"Sorry, we have nothing at {path}"
            self.add_page(path, "Page not found", text, is_waste=True)
        self.add_hub_page(self.generate_path(), [*articles, *missing_paths])
