"""What a PDF holds beside its running text, and the structure of that text."""

import pytest

from crawlsight.indexer.parsers.hyphenation import LINE_END_HYPHEN, Dehyphenator
from tests.support.documents import assemble_pdf, build_docx, build_pdf
from tests.support.parsing import parse_response

FRENCH = "Les visiteurs doivent toujours être accompagnés dans la salle des serveurs. "
GERMAN = "Besucher müssen im Serverraum immer von einem Mitarbeiter begleitet werden. "
PORTUGUESE = "Os visitantes não podem entrar na sala dos servidores sem uma autorização. "


def format_stream(data):
    return f"<</Filter/ASCIIHexDecode/Length {2 * len(data)}>>\nstream\n{data.hex()}\nendstream"


def build_page(operators, annotations="", catalog_entries="", objects=()):
    """`objects` are numbered from 6."""
    return assemble_pdf(
        [
            f"<</Type/Catalog/Pages 2 0 R{catalog_entries}>>",
            "<</Type/Pages/Kids[3 0 R]/Count 1>>",
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Annots[{annotations}]"
            "/Resources<</Font<</F 5 0 R>>>>>>",
            format_stream(operators.encode("cp1252")),
            "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
            *objects,
        ]
    )


def draw_text(text, y=700, size=12):
    return f"BT /F {size} Tf 50 {y} Td ({text}) Tj ET "


def test_line_end_hyphens_in_a_file():
    body = build_pdf("every third-\nparty contractor who performs mainte-\nnance here")
    expected = "every third-party contractor who performs maintenance here"
    assert parse_response(body).document.text == expected


@pytest.mark.parametrize(
    ("context", "broken", "expected"),
    [
        ("", "long~term care", "long-term care"),
        ("", "light~house", "lighthouse"),
        ("", "token~ing", "tokening"),
        ("", "MAINTE~NANCE", "MAINTENANCE"),
        ("", "non~European", "non-European"),
        ("", "COVID~19", "COVID-19"),
        ("", "e~mail", "e-mail"),
        ("Our workflow is short. ", "work~flow", "workflow"),
        ("We co-operate. ", "co~operate", "co-operate"),
        (FRENCH, "peut~être une mainte~nance", "peut-être une maintenance"),
        (PORTUGUESE, "segunda~feira de manu~tenção", "segunda-feira de manutenção"),
        (GERMAN, "Wartungs~arbeiten in Baden~Württemberg", "Wartungsarbeiten in Baden-Württemberg"),
        (GERMAN, "Ein~und Ausgang der EU~Kommission", "Ein- und Ausgang der EU-Kommission"),
    ],
)
def test_line_end_hyphen(context, broken, expected):
    text = broken.replace("~", LINE_END_HYPHEN)
    assert Dehyphenator(context + text).join_broken_words(text) == expected


def test_form_values_and_comments_are_text_but_passwords_are_not():
    widget = "/Type/Annot/Subtype/Widget/Rect[0 0 9 9]"
    fields = [
        f"<<{widget}/FT/Tx/T(f1)/TU(Site)/V(Rotterdam)>>",
        f"<<{widget}/FT/Tx/T(pin)/Ff 8192/V(secret)>>",
        f"<<{widget}/FT/Ch/T(Country)/Ff 131072/Opt[[(be)(Belgium)][(nl)(Holland)]]/V(nl)>>",
        f"<<{widget}/FT/Btn/T(urgent)/V/Off>>",
    ]
    references = "6 0 R 7 0 R 8 0 R 9 0 R"
    comment = "<</Subtype/Text/Rect[0 0 9 9]/T(Reviewer)/Contents(check this)>>"
    form = f"/AcroForm<</Fields[{references}]>>"
    body = build_page(draw_text("Order"), references + comment, form, fields)
    expected = "Order\nSite: Rotterdam\nCountry: Holland\nReviewer: check this"
    assert parse_response(body).document.text == expected


def test_headings_come_from_font_sizes_and_bookmarks():
    operators = draw_text("Manual", 800, 24) + draw_text("Safety", 750)
    operators += draw_text("# wear <gloves> at all times", 700) + draw_text("• boots", 650)
    outline = [
        "<</First 7 0 R>>",
        "<</Title(Appendix)/First 8 0 R>>",
        "<</Title(Safety)>>",
    ]
    document = parse_response(build_page(operators, "", "/Outlines 6 0 R", outline)).document
    assert document.headings == ["Manual", "Safety"]
    assert document.markdown.split("\n\n") == [
        "# Manual",
        "## Safety",
        "\\# wear \\<gloves> at all times",
        "- boots",
        "Appendix",
    ]


def test_a_damaged_attachment_does_not_lose_the_others():
    files = [format_stream(build_docx("quarterly")), format_stream(b"%PDF-1.4\nbroken")]
    names = "(a)<</F(bad.pdf)/EF<</F 7 0 R>>>>(b)<</F(good.docx)/EF<</F 6 0 R>>>>"
    body = build_page(draw_text("cover"), "", f"/Names<</EmbeddedFiles<</Names[{names}]>>>>", files)
    result = parse_response(body)
    assert result.document.text == "cover\ngood.docx\nquarterly"
    assert result.metadata.extraction_warning == "an attachment was not read: the PDF is damaged"


@pytest.mark.parametrize(
    ("has_image", "has_text", "expected"), [(True, False, 1), (True, True, 0), (False, False, 0)]
)
def test_a_scanned_page_has_an_image_and_no_text(has_image, has_text, expected):
    image = "q 99 0 0 99 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q "
    operators = image * has_image + draw_text("caption") * has_text
    assert parse_response(build_page(operators)).metadata.scanned_page_count == expected
