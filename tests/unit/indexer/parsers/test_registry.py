"""The lookup table that is built from the parsers' class attributes."""

from crawlsight.indexer.parsers import media_types
from crawlsight.indexer.parsers.archives import ZipParser
from crawlsight.indexer.parsers.base import Parser
from crawlsight.indexer.parsers.registry import ParserTable, load_parser_table


class PostScriptParser(Parser):
    media_types = frozenset({"text/postscript", media_types.ZIP})
    extensions = {"ps": "text/postscript", "zip": "text/postscript"}
    signatures = {rb"%!PS-(1|2)": "text/postscript"}
    is_binary = False


def test_only_text_formats_are_parsed_outside_the_sandbox():
    table = load_parser_table()
    unsandboxed_types = table.parsers_by_type.keys() - table.sandboxed_types
    text_types = {"text/plain", "text/markdown", "text/csv", "text/tab-separated-values"}
    data_types = {"application/json", "application/xml", "text/xml"}
    assert unsandboxed_types == media_types.HTML_TYPES | text_types | data_types


def test_the_first_parser_wins_a_conflict():
    table = ParserTable([ZipParser(), PostScriptParser()])
    assert isinstance(table.parsers_by_type[media_types.ZIP], ZipParser)
    assert table.types_by_extension["zip"] == media_types.ZIP
    assert "text/postscript" in table.sandboxed_types - table.binary_types


def test_a_parser_signature_precedes_an_unparsed_one_and_may_have_groups():
    table = ParserTable([PostScriptParser(), ZipParser()])
    assert table.match_signature(b"%!PS-1 text") == "text/postscript"
    assert table.match_signature(b"%!PS-3 text") == "application/postscript"
    assert table.match_signature(b"PK\x03\x04") == media_types.ZIP
    assert table.match_signature(b"text") is None
