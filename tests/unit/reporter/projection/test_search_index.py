"""The search index's files."""

import json
import shutil

import tantivy

from crawlsight.reporter.projection.search_index import (
    SearchWriter,
    get_index_directory,
    open_index,
)


def create_unmerged_index(directory, scratch_directory, segment_count):
    """Creates the index that writers leave if each exits before its merge finishes."""
    open_index(directory, create=True)
    meta = json.loads((directory / "meta.json").read_text())
    for number in range(segment_count):
        source = scratch_directory / str(number)
        writer = open_index(source, create=True).writer(num_threads=1)
        writer.add_document(tantivy.Document(url=f"http://h/{number}", text="word"))
        writer.commit()
        writer.wait_merging_threads()
        meta["segments"] += json.loads((source / "meta.json").read_text())["segments"]
        shutil.copytree(
            source, directory, ignore=shutil.ignore_patterns("*.json"), dirs_exist_ok=True
        )
    (directory / "meta.json").write_text(json.dumps(meta))


def test_segments_that_short_commands_left_are_merged_by_the_next_writer(tmp_path):
    directory = get_index_directory(tmp_path, secured=False)
    create_unmerged_index(directory, tmp_path, 17)
    assert open_index(directory).searcher().num_segments == 17
    SearchWriter(tmp_path).close()
    searcher = open_index(directory).searcher()
    assert (searcher.num_segments, searcher.num_docs) == (1, 17)
