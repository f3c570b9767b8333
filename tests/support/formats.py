"""Small RTF, EPUB and mail files, built in memory."""

import struct
from email.message import EmailMessage

from crawlsight.indexer.parsers.office.compound_file import write_compound_file
from tests.support.documents import build_zip

RTF = (
    rb"{\rtf1\ansi\ansicpg1251{\info{\title \'c6\'f3\'f0\'ed\'e0\'eb}{\subject Tides}"
    rb"{\author Harbour office}{\keywords ebb, flood}{\revtim\yr2024\mo3\dy5\hr10\min20}}"
    rb"{\header\pard masthead\par}\pard \'cf\'f0\'e8\'e2\'e5\'f2\par"
    rb"\trowd\cellx1000\cellx2000\intbl port\cell starboard\cell\row\pard}"
)


def build_epub():
    return build_zip(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:'
            'container"><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><metadata xmlns:dc="'
            'http://purl.org/dc/elements/1.1/"><dc:title>Almanac</dc:title><dc:language>en'
            "</dc:language><dc:creator>Harbour office</dc:creator></metadata><manifest>"
            '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
            '<spine><itemref idref="a"/></spine></package>',
            "a.xhtml": '<html xmlns="http://www.w3.org/1999/xhtml"><body><h1>Tides</h1><ol><li>'
            '<a href="https://example.test/a(1)">ebb</a></li><li><a href="javascript:x()">flood'
            "</a></li></ol></body></html>",
        }
    )


def build_eml(text, attachments=(), html=None, charset="utf-8"):
    """`attachments` has pairs of a name and a body."""
    message = EmailMessage()
    message["Subject"], message["From"] = "Grüße", "office@example.test"
    message["Date"], message["Bcc"] = "Tue, 05 Mar 2024 10:20:30 +0000", "hidden@example.test"
    message.set_content(text, charset=charset)
    if html:
        message.add_alternative(html, subtype="html", charset=charset)
    for name, body in attachments:
        message.add_attachment(body, "application", "octet-stream", filename=name)
    for index, part in enumerate(message.walk()):
        if part.is_multipart():
            part.set_boundary(f"boundary-{index}")  # The default is random.
    return message.as_bytes()


def build_msg(streams):
    """`streams` is added to those of the subject, the sender and the date."""
    filetime = (1709634030 + 11644473600) * 10**7
    return write_compound_file(
        {
            "__properties_version1.0": bytes(32) + struct.pack("<I4xQ", 0x00390040, filetime),
            "__substg1.0_0037001F": "Grüße".encode("utf-16-le"),
            "__substg1.0_0C1F001E": b"office@example.test",
            **streams,
        }
    )
