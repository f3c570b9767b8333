"""A small intranet on loopback, with one example of each crawl error and exclusion."""

import socket

from .server import Response, build_file, build_page, build_redirect, build_zip, start_server

_NOT_FOUND = Response("<h1>Not found</h1>", 404)
_TOPICS_BY_SECTION = {
    "hr": "holidays pensions expenses onboarding parental-leave training",
    "it": "vpn printers passwords laptops backups wifi",
    "products": "turbines pumps valves gearboxes",
}
_PROJECT_NAMES = "harbour bridge mill quarry canal dam foundry tunnel"


class Intranet:
    def __init__(self) -> None:
        # Bound but not listening, so that connections are refused and the port stays reserved.
        self._refusing_socket = socket.socket()
        self._refusing_socket.bind(("127.0.0.1", 0))
        self.main_host = start_server(self._get_response)
        self.partner_host = start_server(lambda _: _NOT_FOUND)
        self.archive_host = start_server(_get_archive_response)
        unavailable_host = start_server(lambda _: Response("Back soon", 500))
        self.failing_urls = [
            f"http://{unavailable_host}/",
            f"http://127.0.0.1:{self._refusing_socket.getsockname()[1]}/",
            f"https://{self.partner_host}/",
            # The label is too long for DNS, so the lookup fails without sending a query.
            f"http://{'typo' * 16}.invalid/",
        ]
        problem_routes = _build_problem_routes(self.partner_host)
        self._routes = _build_valid_routes() | _build_file_routes() | problem_routes

    def modify_pages(self) -> None:
        """Changes pages after the first crawl, and links the slow archive host for the second."""
        self._routes["/files/forms.zip"] = build_zip({"leave.txt": "Request for leave"})
        links = ["2026/", f"http://{self.archive_host}/0"]
        self._routes["/news/"] = build_page("News", "What happened lately.", *links)

    def _get_response(self, path: str) -> Response:
        if path.startswith("/wiki/"):
            return build_page("Wiki", "This page is empty.", "help/")
        return self._routes.get(path) or self._routes.get(path.partition("?")[0], _NOT_FOUND)


def _get_archive_response(path: str) -> Response:
    if not path[1:].isdecimal():
        return _NOT_FOUND
    number = int(path[1:])
    child_links = [f"/{child}" for child in range(number * 3 + 1, number * 3 + 4) if child < 100]
    page = build_page(f"Minutes no{number}", f"Minutes of meeting m{number}.", *child_links)
    return page._replace(delay=0.3)


def _build_valid_routes() -> dict[str, Response]:
    section_paths = [f"/{name}/" for name in (*_TOPICS_BY_SECTION, "news", "files")]
    routes = {"/": build_page("Acme intranet", "Welcome to Acme.", *section_paths, "/faults/")}
    for section, topics in _TOPICS_BY_SECTION.items():
        file_names = [f"{topic}.html" for topic in topics.split()]
        routes[f"/{section}/"] = build_page(section.upper(), f"All about {section}.", *file_names)
        for file_name in file_names:
            topic = file_name.removesuffix(".html").replace("-", " ")
            text = f"How Acme handles {topic}, and whom to ask about {topic}."
            page = build_page(topic.capitalize(), text, "./", "/it/helpdesk")
            routes[f"/{section}/{file_name}"] = page
    story_links = [f"{project}.html" for project in _PROJECT_NAMES.split()]
    routes["/news/"] = build_page("News", "What happened lately.", "2026/")
    routes["/news/2026/"] = build_page("News of 2026", "The year's projects.", *story_links)
    for project in _PROJECT_NAMES.split():
        text = f"Acme delivered pumps and turbines to the {project}."
        page = build_page(f"The {project} project", text, "/products/")
        routes[f"/news/2026/{project}.html"] = page
    return routes


def _build_file_routes() -> dict[str, Response]:
    files = {
        "/files/forms.zip": build_zip({"leave.txt": "Request for leave", "old.txt": "Fax cover"}),
        "/files/budget.pdf": build_file("%PDF-1.7 and then nothing", "application/pdf"),
        "/files/geometry.bin": build_file(bytes(range(256)) * 8, "application/octet-stream"),
        "/files/dump.txt": build_file("data " * 300_000, "text/plain"),
        "/files/readme.txt": build_file("Where to find the forms.", "text/plain"),
    }
    return files | {"/files/": build_page("Files", "Forms and downloads.", *files)}


def _build_problem_routes(partner_host: str) -> dict[str, Response]:
    canonical_tag = '<link rel="canonical" href="/products/pumps.html">'
    noindex_tag = '<meta name="robots" content="noindex">'
    routes = {
        "/old/handbook": build_redirect("/handbook"),
        "/old/loop": build_redirect("/old/loop"),
        "/hr/payroll": build_redirect("/login?next=/hr/payroll"),
        "/hr/draft.html": build_page("Draft", "Soon.", head=noindex_tag),
        "/print/vpn.html": _build_valid_routes()["/it/vpn.html"],
        "/products/pumps.html?colour=red": build_page(
            "Pumps", "How Acme handles pumps, and whom to ask about pumps.", head=canonical_tag
        ),
        "/products/boilers.html": build_page("Page not found", "Try the menu."),
        "/app/": Response('<div id="app"></div><script src="app.js"></script>'),
        "/it/status": Response("Oops", 500),
        "/it/report": Response("At last", delay=3),
        "/it/logs": Response("The first half", headers={"Content-Length": "9999"}),
        "/media/": build_page("Media", "Press material.", "/press/kit.html"),
    }
    links = [*routes, "/private/salaries.html", "/logo.png", "/wiki/", "/search?q=" + "x" * 2100]
    links += ["http://[intranet/", "https://example.com/", f"http://{partner_host}/", "/steps/1"]
    nofollow_link = '<a rel="nofollow" href="/guestbook"></a>'
    routes |= {
        "/faults/": build_page("Odds and ends", f"Less tidy.{nofollow_link}", *links),
        "/robots.txt": build_file("User-agent: *\nDisallow: /private/\n", "text/plain"),
        "/handbook": build_redirect("/hr/onboarding.html"),
        "/login": build_page("Sign in", "Staff only."),
        "/press/kit.html": build_page("Press kit", "Logos and quotations."),
    }
    # A chain of links that exceeds max_depth.
    for step in range(1, 9):
        page = build_page(f"Step {step}", f"Assembly, part {step}.", f"{step + 1}")
        routes[f"/steps/{step}"] = page
    return routes
