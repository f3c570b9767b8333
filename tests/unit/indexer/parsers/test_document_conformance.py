"""Apache Tika's test documents, and the strings that its tests expect in them."""

import json
import re

from tests.support.parsing import parse_response
from tests.support.prerequisites import get_conformance_path

MIN_COMPLETE_FILE_COUNT = 52
# No reader of the document sees these strings. Every other string of these files is required.
EXCEPTIONS = {
    # The code of an equation field. Its base text and pronunciation are read.
    "testWORD_phonetic.doc": ["\\s\\up 10(とうきょう),東京"],
    # Part of a comment in Tika's test, on glyphs without Unicode; and a link's target.
    "testPDFVarious.pdf": ["𐌲𐌿𐍄 // 𐌹𐍃𐌺", "http://tika.apache.org/"],
    # Stored values of cells that display 2016-04-27 and 1.1.
    "testEXCEL2003.xml": ["2016-04-27T00:00:00.000", "Col1 Col2 Col3 Col4 string 1 1.10"],
    # An unused placeholder, two formatting runs of "jumped", and deleted text.
    "testWORD_2006ml.xml": ["Click or tap to enter a date", "um", "ped", "frog"],
}


def join_tokens(text):
    return " " + " ".join(re.findall(r"\w+", text.lower())) + " "


def test_text_has_the_expected_strings():
    directory = get_conformance_path("documents")
    expected_strings = json.loads((directory / "expected.json").read_text())
    missing_strings = {}
    for name, strings in expected_strings.items():
        result = parse_response((directory / "files" / name).read_bytes(), f"/{name}")
        tokens = join_tokens(result.document.text)
        missing = [string for string in strings if join_tokens(string) not in tokens]
        if missing:
            missing_strings[name] = missing
    assert missing_strings == EXCEPTIONS
    assert len(expected_strings) - len(missing_strings) >= MIN_COMPLETE_FILE_COUNT
