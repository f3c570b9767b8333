"""The files of the documents and Markdown exports."""

import re

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import fields

from crawlsight.api.document_files import write_json_lines, write_markdown_files
from crawlsight.api.errors import CrawlsightError
from crawlsight.api.http_transport import _split_lines
from crawlsight.api.types import DocumentRow
from crawlsight.reporter.exports.markdown_files import build_file_name, encode_markdown_file

seeded = settings(derandomize=True, deadline=None, max_examples=100)


def create_document(url, **values):
    defaults = {field.name: None for field in fields(DocumentRow)}
    return DocumentRow(**defaults | {"url": url, "markdown": "text", "metadata": {}} | values)


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@seeded
@given(st.text())
@example('a: "b" #c\n---\n- \x85\u2028\x7f\ufeff\uffff 😀 -----')
@example("k" * 2000)
def test_front_matter_survives_any_text(text):
    content = encode_markdown_file(create_document(text, title=text, metadata={text: [text]}))
    _, front_matter, body = content.decode().split("---")
    values = yaml.safe_load(front_matter)
    assert (values["url"], values["title"], values["metadata"]) == (text, text, {text: [text]})
    assert body == "\n\ntext\n"


@seeded
@given(st.text())
@example("http://h/../../%2e%2e/CON.md")
@example("http://h/" + "é/" * 2000)
def test_file_names_are_safe_and_unique(url):
    names = [build_file_name(url + suffix) for suffix in ("", "/", "a", "A")]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9-]{1,96}\.md", name) for name in names)


def test_a_second_export_deletes_only_the_files_of_the_first(tmp_path):
    write_markdown_files(map(create_document, ["http://h/a---", "http://h/b"]), tmp_path)
    own_files = {"README.md": b"mine", "copy.md": encode_markdown_file(create_document("x"))}
    for name, content in own_files.items():
        (tmp_path / name).write_bytes(content)
    document = create_document("http://h/b", markdown="new", secured=True)
    result = write_markdown_files([document], tmp_path)
    assert (result.count, result.removed) == (1, 1)
    name = build_file_name(document.url)
    assert read_directory(tmp_path) == own_files | {name: encode_markdown_file(document)}
    assert (tmp_path / name).stat().st_mode & 0o077 == 0


def test_an_interrupted_export_changes_nothing(tmp_path):
    def fail_after(item):
        yield item
        assert {*tmp_path.rglob("*.md"), *tmp_path.rglob("*.jsonl")} == expected_paths
        raise KeyboardInterrupt

    write_markdown_files([create_document("http://h/a")], tmp_path)
    write_json_lines([b"{}\n"], tmp_path, is_private=False)
    expected_files, expected_paths = read_directory(tmp_path), set(tmp_path.iterdir())
    with pytest.raises(KeyboardInterrupt):
        write_markdown_files(fail_after(create_document("http://h/b")), tmp_path)
    with pytest.raises(KeyboardInterrupt):
        write_json_lines(fail_after(b"[]\n"), tmp_path, is_private=False)
    assert read_directory(tmp_path) == expected_files


def test_a_concurrent_export_is_refused(tmp_path):
    def start_other_export():
        yield create_document("http://h/a")
        with pytest.raises(CrawlsightError, match="Another export"):
            write_markdown_files([], tmp_path)

    assert write_markdown_files(start_other_export(), tmp_path).count == 1
    assert list(read_directory(tmp_path)) == [build_file_name("http://h/a")]


@seeded
@given(st.lists(st.text("a\n").map(str.encode)))
def test_lines_do_not_depend_on_chunk_boundaries(chunks):
    assert list(_split_lines(iter(chunks))) == b"".join(chunks).split(b"\n")
