"""Helpers for preview tests: a PNG decoder, a fake LibreOffice, and a document with links."""

import base64
import os
import struct
import subprocess
import zlib
from uuid import uuid4

from crawlsight.reporter.previews.sandbox import is_sandbox_available
from tests.support.documents import build_pdf, build_zip
from tests.support.prerequisites import require_prerequisite

_ODF = "urn:oasis:names:tc:opendocument:xmlns"


def require_sandbox():
    require_prerequisite(is_sandbox_available(), "Landlock, which Linux has from 5.13")


def decode_png(png):
    """Returns the width, the height and the set of RGB colors."""
    assert png.startswith(b"\x89PNG\r\n\x1a\n")
    width, height = struct.unpack(">II", png[16:24])
    data, stride = zlib.decompress(png[41:-16]), 1 + 3 * width
    rows = {data[start + 1 : start + stride] for start in range(0, len(data), stride)}
    return width, height, {row[x : x + 3] for row in rows for x in range(0, len(row), 3)}


class FakeLibreOffice:
    """A shell script named soffice. In it, `hang` starts two processes that do not exit."""

    def __init__(self, directory):
        self._script_path, self._process_name = directory / "bin/soffice", uuid4().hex
        self._script_path.parent.mkdir()
        self.search_path = f"{self._script_path.parent}{os.pathsep}{os.environ['PATH']}"

    def set_script(self, script):
        encoded_pdf = base64.b64encode(build_pdf("converted")).decode()
        sleep_command = f"exec -a {self._process_name} sleep 200"
        self._script_path.write_text(
            f"""#!/bin/bash
            hang() {{ ({sleep_command}) & {sleep_command}; }}
            convert() {{ echo {encoded_pdf} | base64 -d > file.pdf; }}
            {script}"""
        )
        self._script_path.chmod(0o755)

    @property
    def hung_process_count(self):
        command_lines = subprocess.check_output(["ps", "-eo", "args"], text=True)
        return command_lines.count(self._process_name)


def create_odt_with_links(image_urls, section_urls):
    """The document's own content is black, so any other color comes from a link."""
    body = "<text:p>harbour dues</text:p>"
    for url in image_urls:
        body += f"""<text:p><draw:frame svg:width="3cm" svg:height="3cm" text:anchor-type="as-char">
            <draw:image xlink:href="{url}" xlink:type="simple" xlink:actuate="onLoad"/>
            </draw:frame></text:p>"""
    for number, url in enumerate(section_urls):
        body += f"""<text:section text:name="s{number}"><text:section-source xlink:href="{url}"/>
            <text:p/></text:section><text:p><draw:frame svg:width="3cm" svg:height="3cm">
            <draw:floating-frame xlink:href="{url}"/></draw:frame></text:p>"""
    names = {"office": "office", "text": "text", "draw": "drawing", "svg": "svg-compatible"}
    namespaces = " ".join(f'xmlns:{prefix}="{_ODF}:{name}:1.0"' for prefix, name in names.items())
    media_type = "application/vnd.oasis.opendocument.text"
    return build_zip(
        {
            "mimetype": media_type,
            "META-INF/manifest.xml": f"""<m:manifest xmlns:m="{_ODF}:manifest:1.0">
                <m:file-entry m:full-path="/" m:media-type="{media_type}"/>
                <m:file-entry m:full-path="content.xml" m:media-type="text/xml"/>
                </m:manifest>""",
            "content.xml": f"""<office:document-content {namespaces}
                xmlns:xlink="http://www.w3.org/1999/xlink"><office:body><office:text>{body}
                </office:text></office:body></office:document-content>""",
        }
    )
