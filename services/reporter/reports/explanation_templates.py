"""The explanation and the fix for each reason."""

from typing import NamedTuple


class Explanation(NamedTuple):
    """`{detail}`, `{matched}`, `{target}` and `{follow}` are filled in from the record."""

    explanation: str
    fix: str | None = None


_RECRAWL = "then recrawl it"

REASON_EXPLANATIONS = {
    "waiting": Explanation(
        "It was found and is waiting in the queue.",
        "Let the crawl run, or resume it if it stopped.",
    ),
    "in_flight": Explanation("It is being fetched now."),
    "indexed": Explanation("It was crawled and is in the index."),
    "redirect": Explanation(
        "It redirects to {target}, which is evaluated instead.", "Ask why about {target}"
    ),
    "noindex": Explanation(
        "It was crawled but is kept out of the index by {detail}.",
        f"Remove that tag, header or pattern, {_RECRAWL}.",
    ),
    "duplicate": Explanation(
        "It has the same text as {target}, which is indexed instead.",
        "To have this one indexed, name it in a rel=canonical link on the other.",
    ),
    "canonical": Explanation(
        "It names {target} as its canonical, which has the same content and is indexed instead.",
        f"To have it indexed, remove the page's rel=canonical link, {_RECRAWL}.",
    ),
    "soft_404": Explanation(
        "The server answered 200, but the page is an error page: {detail}.",
        "Restore the page or remove the links to it, and have the server answer 404.",
    ),
    "no_text": Explanation(
        "It was crawled but gave nothing to index: {detail}.",
        "If it should have text, put it in the file itself: scripts are not run, and OCR reads "
        "only the scanned pages of a PDF.",
    ),
    "unsupported_type": Explanation(
        "It was downloaded but cannot be read: {detail}.",
        "Publish it as HTML, text, PDF or an office file, or correct its Content-Type.",
    ),
    "deleted": Explanation("It is {detail}."),
    "not_found": Explanation(
        "The server says that it does not exist ({detail}).",
        "Restore the page, or correct the link on the page that refers to it.",
    ),
    "auth_required": Explanation(
        "The server requires a login: {detail}.",
        f"Add or correct a [[credentials]] entry whose url_prefix covers it, {_RECRAWL}.",
    ),
    "http_error": Explanation(
        "The server answered with an error: {detail}.", f"Check the server's log, {_RECRAWL}."
    ),
    "timeout": Explanation(
        "The server was too slow: {detail}.", f"Raise timeout or lower host_load, {_RECRAWL}."
    ),
    "connection": Explanation(
        "The server could not be reached: {detail}.",
        f"Check that it is up, the scheme and port, and any proxy setting, {_RECRAWL}.",
    ),
    "dns": Explanation(
        "Its host name is unknown: {detail}.",
        f"Check the spelling, and that this machine can look it up or has a proxy, {_RECRAWL}.",
    ),
    "tls": Explanation(
        "The secure connection failed: {detail}.",
        f"Correct the server's certificate, or set ca_file for a private authority, {_RECRAWL}.",
    ),
    "truncated": Explanation(
        "It arrived incomplete: {detail}.",
        f"Check the server and any proxy before it, {_RECRAWL}.",
    ),
    "too_large": Explanation(
        "It is over a limit: {detail}.",
        "Raise max_download_size, or for an archive max_archive_size, max_archive_members or "
        f"max_archive_depth, {_RECRAWL}.",
    ),
    "redirect_loop": Explanation(
        "Its redirects never reach a page: {detail}.",
        f"Correct the server's redirects, {_RECRAWL}.",
    ),
    "robots_unreachable": Explanation(
        "Its host's rules could not be read, which forbids crawling it ({detail}).",
        f"Make /robots.txt answer with 200 or 404, {_RECRAWL}.",
    ),
    "conversion_failed": Explanation(
        "It was downloaded but could not be converted to text: {detail}.",
        f"Save it again without a password, or raise the limit that is named, {_RECRAWL}.",
    ),
    "out_of_scope": Explanation("It is not fetched: {detail}.", "To crawl it, set {follow}"),
    "do_not_crawl": Explanation(
        "It is excluded by the do_not_crawl rule `{detail}`{matched}.",
        "Narrow or remove that pattern in do_not_crawl, or add an exception that starts with '-'.",
    ),
    "robots": Explanation(
        "The site forbids it ({detail}).", f"Ask the site's owner to allow it, {_RECRAWL}."
    ),
    "file_type": Explanation(
        "It is not downloaded, because {detail}.",
        "If it is really a page or document, add a pattern for it to download_anyway.",
    ),
    "nofollow": Explanation(
        "It is not fetched, because {detail}.",
        "Link to it without nofollow, list it in a sitemap, or add it to start_urls.",
    ),
    "too_deep": Explanation(
        "It is too many links from a start URL: {detail}.",
        "Raise max_depth, or add a start URL nearer to it.",
    ),
    "url_too_long": Explanation(
        "Its URL is too long: {detail}.", "Raise max_url_length, or use strip_parameters."
    ),
    "infinite_space": Explanation(
        "It looks like part of a URL trap: {detail}.",
        "If it is real, list it in a sitemap or start_urls; if its own path or query is named as "
        "the cause, add a pattern for it to download_anyway.",
    ),
    "blocked_address": Explanation(
        "It is not fetched, because {detail}.", "If it is yours, add its network to allow_networks."
    ),
    "invalid_url": Explanation(
        "It is not a valid URL.", "Correct the link on the page that refers to it."
    ),
    "not_linked": Explanation(
        "No crawled page or sitemap links to it, though no rule would stop it.",
        "Link to it from a crawled page, list it in a sitemap, or add it to start_urls.",
    ),
}

# For file:// URLs, where no server is involved.
FILE_EXPLANATIONS = {
    "connection": Explanation(
        "It could not be read: {detail}.",
        f"Check that it is mounted on every fetcher, {_RECRAWL}.",
    ),
    "auth_required": Explanation(
        "It could not be read: {detail}.", f"Let that user read it, {_RECRAWL}."
    ),
}

# For a document that came in a feed, which a recrawl cannot fix.
_FEED_AGAIN = "then feed it again"
FEED_EXPLANATIONS = {
    "indexed": Explanation("It came in a feed and is in the index."),
    "noindex": Explanation(
        "It came in a feed but is kept out of the index by {detail}.",
        f"Remove that tag or pattern, {_FEED_AGAIN}.",
    ),
    "no_text": Explanation("It came in a feed, but {detail}.", "Feed it with its content."),
    "unsupported_type": Explanation(
        "Its content cannot be read: {detail}.", f"Correct its mimetype or encoding, {_FEED_AGAIN}."
    ),
    "too_large": Explanation("Its content is {detail}.", f"Raise that limit, {_FEED_AGAIN}."),
    "conversion_failed": Explanation(
        "Its content could not be converted to text: {detail}.",
        f"Save it without a password, or raise the limit that is named, {_FEED_AGAIN}.",
    ),
}

SCRIPT_SHELL_EXPLANATION = Explanation(
    "It is an empty JavaScript shell: its text and links are made by scripts, which are not run.",
    "Have the server render the page, or list the pages behind it in a sitemap.",
)
