"""Parses a body in this process."""

from crawlsight.common.settings.schema import CrawlerSettings
from crawlsight.indexer.parsers.base import ParseError
from crawlsight.indexer.parsers.binary import parse_binary
from crawlsight.indexer.parsers.registry import load_parser_table
from crawlsight.indexer.parsers.sniffing import create_parse_request
from crawlsight.indexer.parsing import parse_body


def parse_response(body, path="/file", headers=None, **settings):
    """Returns the result for the file itself, with its attachments."""
    url = f"http://h{path}"
    request = create_parse_request(url, body, headers or {}, CrawlerSettings(**settings))
    return parse_body(request)[0]


def parse_binary_file(body, limits, path="/", media_type=None):
    """Runs only the file's own parser.

    The type is sniffed from `body` and `path`, unless `media_type` is given.
    """
    request = create_parse_request(f"http://h{path}", body, {}, CrawlerSettings())
    request.media_type = media_type or request.media_type
    table = load_parser_table()
    if request.media_type not in table.binary_types:
        raise ParseError("unsupported_type", f"{request.media_type} is not a binary format")
    return parse_binary(table.parsers_by_type[request.media_type], request, limits)
