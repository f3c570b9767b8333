"""What version 0.1 stored passes the access check without a new fetch."""

import json
import shutil
import sqlite3
from contextlib import closing

from msgspec.structs import replace

from crawlsight.common.store.serialization import pack_document, unpack_document
from tests.integration.crawls.test_denied_pages import (
    LOGIN_FORM,
    build_marked_response,
    read_all_outputs,
)
from tests.integration.crawls.test_serving_directives import (
    assert_directives_are_obeyed,
    build_routes,
)
from tests.support import documents
from tests.support.site import MockResponse, build_page, build_redirect

NEW_FIELDS = ("withheld", "is_denied", "has_login_prompt")


def drop_new_fields(fields):
    return {name: value for name, value in fields.items() if name not in NEW_FIELDS}


def convert_to_released_format(cli):
    """Removes the flags that version 0.1 did not store, which also kept denied pages indexed."""
    with closing(sqlite3.connect(cli.data_directory.crawl_file)) as db, db:
        for table in "urls", "removals":
            for key, value in db.execute(f"SELECT key, value FROM {table}").fetchall():
                row = json.loads(value, object_hook=drop_new_fields)
                if table == "urls" and row.get("reason") == "auth_required" and "facts" in row:
                    row["indexed"] = "unfit" not in row["facts"]
                db.execute(f"UPDATE {table} SET value = ? WHERE key = ?", [json.dumps(row), key])
        select_documents = """SELECT key, value FROM blobs WHERE key IN (
            SELECT json_extract(value, '$.facts.document') FROM urls
            UNION SELECT json_extract(value, '$.found.document') FROM removals)"""
        old_fields = {"snippet_text": None, "max_snippet_length": None, "no_archive": False}
        for key, blob in db.execute(select_documents).fetchall():
            document = replace(unpack_document(blob), has_serving_directives=False, **old_fields)
            db.execute("UPDATE blobs SET value = ? WHERE key = ?", [pack_document(document), key])
    shutil.rmtree(cli.data_directory.reports_directory)


def test_directives_are_read_from_the_stored_responses(cli, serve_site):
    site = serve_site(build_routes()).add_home_page()
    cli.crawl_site(site)
    convert_to_released_format(cli)
    site.request_log.clear()
    cli.run_command("status")
    assert_directives_are_obeyed(cli, site)
    assert not site.request_log


def test_stored_denials_are_withheld(cli, serve_site):
    denials = {
        "/403": MockResponse(status=403),
        "/files.zip": MockResponse(status=403),
        "/return-address": build_redirect("/session/new?to=%2Freturn-address"),
        "/form-target": build_redirect("/session/new"),
        **{f"/form/{n}": LOGIN_FORM for n in range(5)},
    }
    routes = {path: build_marked_response(path) for path in denials}
    routes["/files.zip"] = MockResponse(
        documents.build_zip({"a.txt": b"zanzibar"}), content_type="application/zip"
    )
    site = serve_site(routes | {"/open": build_page("harbour")}).add_home_page()
    cli.crawl_site(site)
    site.routes |= denials | {"/session/new": f"{LOGIN_FORM} Welcome"}
    cli.crawl_site(site)
    convert_to_released_format(cli)
    site.request_log.clear()
    cli.run_command("status")
    assert "zanzibar" not in read_all_outputs(cli, [site / path for path in routes])
    assert cli.search_urls("harbour", site) == ["/open"]
    assert not site.request_log
