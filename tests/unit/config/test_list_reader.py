"""List files as editors and spreadsheets save them."""

import csv
import io
import random
import re
from zipfile import ZipFile

import pytest

from crawlsight.config.list_reader import read_list

URLS = ["https://example.com/docs/", "https://example.com/a,b;c=1", "example.org/café menu/"]
URL_A, URL_B, URL_C = URLS
URL_LINES = "\n".join(URLS) + "\n"


def parse_list(content, suffix=".txt", setting="start_urls", **options):
    data = content.encode() if isinstance(content, str) else content
    return read_list(data, suffix, setting, **options)


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".txt", URL_LINES.strip()),
        (".txt", URL_LINES.replace("\n", "\r\n").encode("utf-8-sig")),
        (".txt", URL_LINES.replace("\n", "\r")),
        (".txt", ("\ufeff" + URL_LINES).encode("utf-16-be")),
        (
            ".txt",
            f'Name\tURL\r\nx\t{URL_A}\r\n\t\r\ny\t"{URL_B}"\r\n\t{URL_C}\r\n'.encode("utf-16"),
        ),
        (
            ".txt",
            f'# a,"b\n\n \t{URL_A}\u00a0\n\u200b{URL_B}  # why\n'
            f"   # {URL_A}old\n\ufeff{URL_C}\t# why\n",
        ),
        ("", f"Start URLs:\n{URL_LINES}"),
        (".CSV", f"url\n{URL_LINES}url\n"),
        (".csv", f'{URL_A}\n"{URL_B}"\n,\n{URL_C}'),
        (".csv", f',{URL_A},,\n,"{URL_B}",,\n,,,\n,{URL_C},,\n'),
        (".csv", f'{URL_A};\n"{URL_B}";\n{URL_C};\n'),
        (
            ".csv",
            f'sep=;\nSeeds;\n;\nName, first; URL \nx;{URL_A}\n"y\nz";"{URL_B}"\nlink;\n;{URL_C}\n',
        ),
        (
            ".csv",
            f'#,Address,Note\n1,{URL_A},"say ""hi"""\n# 2,{URL_A}old,\n3, "{URL_B}"\n4,{URL_C},,\n',
        ),
        (".csv", f'follow,start_urls,link\n/,{URL_A},a.test/\n/,"{URL_B}",\n/x,,\n,{URL_C},\n'),
        (".csv", b"URL,Note\n" + f'{URL_A},\n"{URL_B}",\n{URL_C},'.encode() + "é".encode("cp1252")),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_encodings_delimiters_and_headers_give_the_same_entries(suffix, content):
    assert parse_list(content, suffix) == URLS


def test_patterns_preserve_punctuation_and_case():
    patterns = ["regexp:(a,url,b)", r"regexp:/a{1,3};\\d+$", "- a.test/X", "contains:;", "</>x"]
    assert parse_list("\n".join(patterns), setting="follow") == patterns
    assert parse_list("\n".join(["Pattern", *patterns]), ".csv", "follow") == patterns


def test_column_name_ignores_case():
    assert parse_list(f"Link;Seite\n{URL_C};{URL_A}\n", ".csv", column=" SEITE") == [URL_A]


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".txt", f"\n{URL_A}\nftp://a.test/", "line 3: 'ftp://a.test/' is not a web address"),
        (".txt", URL_LINES.encode("cp1252"), "line 3: 'example.org/caf\ufffd menu/' is not UTF-8"),
        (".txt", URL_LINES.encode("utf-16-le"), "save the file as UTF-8"),
        (
            ".txt",
            f"Seite\n{URL_A}",
            "line 1: 'Seite' may be a heading. If so, add column = 'Seite'",
        ),
        (".txt", f"intranet\n{URL_A}", "a host needs a / after it"),
        (".txt", f"```csv\n{URL_A}", "line 1: '```csv' starts with a quote"),
        (".txt", f"{URL_A},{URL_A}", "may not be one entry"),
        (".txt", f"{URL_A}x,\n{URL_A}", "may not be one entry"),
        (".txt", f"{URL_A} Home page", "may be two entries"),
        (".txt", "a.test,b.test", "in its host"),
        (".txt", f"{URL_A}a\u00a0b", "U+00A0"),
        (".txt", f"{URL_A}a #old", "may end in a comment"),
        (".txt", f"{URL_A}\t{URL_C}", "line 1: any of"),
        (".txt", f'{URL_A}\n"{URL_B}\n{URL_C}', "line 2:"),
        (".txt", b"PK\3\4", "not plain text"),
        (".csv", URL_LINES, f"line 2: '{URL_B}' may be one entry or several columns"),
        (".csv", f"URL\n{URL_A},Home", "line 2:"),
        (".csv", f"URL,Note\n{URL_B},x", "are more cells than the header's 2"),
        (".csv", f"URL,Link\n{URL_A},{URL_C}", "line 1: each of 'URL', 'Link' may be the list"),
        (".csv", f"Id,URL\n#7,{URL_A}", "line 2: '#7' may be a value or start a comment"),
        (".csv", f"Room,URL\nx,{URL_A}\n#general,{URL_C}", "line 3: '#general' may be a value"),
        (".txt", f"Room\tURL\n#1 floor\t{URL_A}", "line 2: '#1 floor' may be a value"),
        (".csv", f"Name,URL\nx,{URL_A}\n{URL_C}", f"line 3: '{URL_C}' is not under 'URL'"),
        (".csv", f"URL,Name\n{URL_A},x\n,{URL_C}", f"line 3: '{URL_C}' is not under 'URL'"),
        (".csv", f"Name;URL\nx;{URL_A}\ny,{URL_A}b", f"line 3: 'y,{URL_A}b' is not under 'URL'"),
        (".csv", f"Name,URL\nx,,{URL_A}", f"line 2: '{URL_A}' is not under 'URL'"),
        (".txt", f"10.0.0.1\nURL\n{URL_A}", "line 2: 'URL' may be a heading"),
        (".txt", f"{URL_A}\n42.5", "line 2: '42.5' is a number"),
        (".txt", f"{URL_A}\n01/02/2024", "line 2: '01/02/2024' is a number"),
        (".txt", f"{URL_A}\nN/A", "line 2: 'N/A' is a number, a date or a placeholder"),
        (".txt", "https//a.test/", "lacks the colon"),
        (".txt", f"{URL_A}a|{URL_A}b", "may not be one entry"),
        (".csv", f'URL,Note\n{URL_A},"a\nb"\n"{URL_A}\n{URL_C}",', "line 4:"),
        (".csv", f"URL\n{URL_A}\n#NAME?", "line 3: #NAME? is what is left"),
        (".xlsx", URL_LINES, "cannot be read as a workbook"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_ambiguous_content_is_rejected(suffix, content, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        parse_list(content, suffix)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "/a/\n\u2013a.test/a/keep/",
            "line 2: '\u2013a.test/a/keep/' starts with a typographic dash",
        ),
        (f"{URL_A}a {URL_A}b", "may be two entries"),
        ("/a /b", "may be two entries"),
        ("/a,/b", "may not be one entry"),
        ("/2019/\nPattern\n/b/", "line 2: 'Pattern' may be a heading"),
    ],
)
def test_pattern_that_would_exclude_less_than_intended_is_rejected(content, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        parse_list(content, setting="do_not_crawl")


def test_valid_entries_that_resemble_typos_are_accepted():
    patterns = ["10.0.0.1", "10.0.0.2:8080/a", "163.com/", "/2019/", "404$", "2019/a.pdf$"]
    assert parse_list("\n".join(["01/02/2024", "Pattern", *patterns]), setting="follow") == patterns
    two_lists = f"Room,URL,Old\n#1 is shut\n# x,{URL_C}\n,{URL_A},{URL_A}a\n,,{URL_A}b\nTotal"
    assert parse_list(two_lists, ".csv") == [URL_A]


def build_workbook(**sheets):
    def format_row(cells):
        format_cell = '<t:table-cell o:value-type="string"><x:p>{}</x:p></t:table-cell>'.format
        cell_elements = "".join(format_cell(text) if text else "<t:table-cell/>" for text in cells)
        return f"<t:table-row>{cell_elements}</t:table-row>"

    body = "".join(
        f'<t:table t:name="{name}">{"".join(map(format_row, rows))}</t:table>'
        for name, rows in sheets.items()
    )
    for abbreviation, prefix in ("t", "table"), ("o", "office"), ("x", "text"):
        body = re.sub(f"(?<=[</ ]){abbreviation}:", f"{prefix}:", body)
    data = io.BytesIO()
    with ZipFile(data, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{body}</office:spreadsheet>")
    return data.getvalue()


def test_workbook_sheet_is_selected_and_errors_name_the_row():
    seeds = [[""], ["", "URL", "Note"], *(["", url, "x"] for url in URLS)]
    assert parse_list(build_workbook(Empty=[], Seeds=seeds), ".ods") == URLS
    two_sheets = build_workbook(Seeds=seeds, Old=[[""], [URL_A], ["ftp://a.test/"]])
    assert parse_list(two_sheets, ".ods", sheet="seeds") == URLS
    with pytest.raises(ValueError, match="its sheets are 'Seeds', 'Old'"):
        parse_list(two_sheets, ".ods")
    with pytest.raises(ValueError, match="row 3: 'ftp"):
        parse_list(two_sheets, ".ods", sheet="Old")


def test_random_csv_table_gives_its_url_column():
    rng = random.Random(1)
    for _ in range(400):
        urls = [f"{URL_A}{''.join(rng.choices('ab,;é=&', k=4))}z" for _ in range(4)]
        urls = [url for url in urls if not re.search("/[,;]", url)]
        width = rng.randint(1, 4)
        entry_index = rng.randrange(width)
        output = io.StringIO()
        writer = csv.writer(
            output,
            delimiter=rng.choice(",;\t"),
            lineterminator=rng.choice(["\r\n", "\n"]),
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        )
        for cell in [rng.choice(["URL", "url ", "Start_URLs"]), *urls]:
            notes = ["", "Note"] if "/" not in cell else ["", 'a "b", c; d', "two\nlines", URL_C]
            writer.writerow(
                [cell if index == entry_index else rng.choice(notes) for index in range(width)]
            )
            writer.writerows([[""] * width] * rng.randrange(2))
        data = output.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
        assert parse_list(data, rng.choice([".csv", ".txt"])) == urls, output.getvalue()


def test_random_text_gives_its_own_entries_or_an_error_with_a_line_number():
    rng = random.Random(2)
    fragments = [*URLS, "URL", "regexp:", *'\n\n\n\t,;"# -\0']
    for _ in range(2000):
        text = "".join(rng.choices(fragments, k=rng.randrange(9)))
        try:
            entries = parse_list(text, rng.choice([".csv", ".txt"]), "follow")
        except ValueError as error:
            assert re.match(r"line \d+: ", str(error)), text
        else:
            assert all(entry.replace('"', "") in text.replace('"', "") for entry in entries), text
