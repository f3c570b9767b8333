"""Small documents and archives, built in memory. Each line of `text` is a paragraph."""

import tarfile
import zipfile
from io import BytesIO
from xml.sax.saxutils import escape, quoteattr

_OOXML = "http://schemas.openxmlformats.org"
_RELATIONSHIPS = f"{_OOXML}/officeDocument/2006/relationships"
_DUBLIN_CORE = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
_ODF = "urn:oasis:names:tc:opendocument:xmlns"


def build_zip(files, compression=zipfile.ZIP_DEFLATED):
    """`files` maps names to bytes or text. The same files always give the same bytes."""
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, body in files.items():
            method = zipfile.ZIP_STORED if name == "mimetype" else compression
            archive.writestr(zipfile.ZipInfo(name, (2024, 3, 5, 10, 20, 30)), body, method)
    return buffer.getvalue()


def build_tar(files, compression=""):
    """`compression` is "", "gz", "bz2" or "xz"."""
    buffer = BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, body in files.items():
            data = body.encode() if isinstance(body, str) else body
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(data), 1709634030
            archive.addfile(info, BytesIO(data))
    # A gzip header holds the time of writing.
    archive_bytes = buffer.getvalue()
    return (
        archive_bytes[:4] + bytes(4) + archive_bytes[8:] if compression == "gz" else archive_bytes
    )


def build_pdf(text, title=None, links=(), modified="D:20240305102030Z"):
    """One page in a standard font, so `text` is limited to Windows-1252."""
    lines = " ".join(f"<{line.encode('cp1252').hex()}> Tj T*" for line in text.splitlines())
    stream = f"BT /F 12 Tf 14 TL 50 780 Td {lines} ET"
    annotations = "".join(
        f"<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI<{link.encode().hex()}>>>>>" for link in links
    )
    title_entry = f"/Title<feff{title.encode('utf-16-be').hex()}>" if title else ""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Annots[{annotations}]"
        "/Resources<</Font<</F 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        f"<<{title_entry}/ModDate({modified})>>",
    ]
    return assemble_pdf(objects, trailer_entries="/Info 6 0 R")


def assemble_pdf(objects, trailer_entries=""):
    """Numbers `objects` from 1, which must be the catalog."""
    size = len(objects) + 1
    body, table = "%PDF-1.4\n", f"xref\n0 {size}\n0000000000 65535 f \n"
    for number, source in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{source}\nendobj\n"
    trailer = (
        f"trailer\n<</Size {size}/Root 1 0 R{trailer_entries}>>\nstartxref\n{len(body)}\n%%EOF\n"
    )
    return (body + table + trailer).encode()


def build_docx(text, title=None, links=(), markup="", prolog=""):
    """`markup` is added to the body as it is, and `prolog` goes before the root element."""
    body = _format_lines("<w:p><w:r><w:t>{}</w:t></w:r></w:p>", text) + markup
    parts = {
        "word/document.xml": f'{prolog}<w:document xmlns:w="{_OOXML}/wordprocessingml/2006/main">'
        f"<w:body>{body}</w:body></w:document>",
        "word/_rels/document.xml.rels": _build_relationships(
            [("hyperlink", link) for link in links]
        ),
    }
    return _build_ooxml("word/document.xml", "wordprocessingml.document", parts, title)


def build_xlsx(text, title=None, markup=""):
    """Tabs separate cells. `markup` is added to the rows as it is."""
    cell = '<c t="inlineStr"><is><t>{}</t></is></c>'
    rows = "".join(
        "<row>" + _format_lines(cell, line.replace("\t", "\n")) + "</row>"
        for line in text.splitlines()
    )
    namespace = f'xmlns="{_OOXML}/spreadsheetml/2006/main"'
    parts = {
        "xl/workbook.xml": f'<workbook {namespace} xmlns:r="{_RELATIONSHIPS}"><sheets>'
        '<sheet name="Sheet1" sheetId="1" r:id="r0"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _build_relationships(
            [("worksheet", "worksheets/sheet1.xml")]
        ),
        "xl/worksheets/sheet1.xml": f"<worksheet {namespace}><sheetData>{rows}{markup}"
        "</sheetData></worksheet>",
    }
    return _build_ooxml("xl/workbook.xml", "spreadsheetml.sheet", parts, title)


def build_pptx(text, title=None):
    """A slide for each line. The parts are stored last slide first, as after a reordering."""
    namespaces = (
        f'xmlns:p="{_OOXML}/presentationml/2006/main" xmlns:a="{_OOXML}/drawingml/2006/main"'
        f' xmlns:r="{_RELATIONSHIPS}"'
    )
    lines = text.splitlines()[::-1]
    order = "".join(
        f'<p:sldId id="{256 + index}" r:id="r{index}"/>' for index in reversed(range(len(lines)))
    )
    parts = {
        "ppt/presentation.xml": f"<p:presentation {namespaces}><p:sldIdLst>{order}</p:sldIdLst>"
        "</p:presentation>",
        "ppt/_rels/presentation.xml.rels": _build_relationships(
            [("slide", f"slides/slide{index}.xml") for index in range(len(lines))]
        ),
    }
    for index, line in enumerate(lines):
        parts[f"ppt/slides/slide{index}.xml"] = (
            f"<p:sld {namespaces}><p:cSld><p:spTree><p:sp><p:txBody><a:p><a:r><a:t>{escape(line)}"
            "</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:sld>"
        )
    return _build_ooxml("ppt/presentation.xml", "presentationml.presentation", parts, title)


def build_odt(text, title=None, markup=""):
    """`markup` is added to the body as it is."""
    media_type = "application/vnd.oasis.opendocument.text"
    namespaces = f'xmlns:office="{_ODF}:office:1.0" xmlns:text="{_ODF}:text:1.0" {_DUBLIN_CORE}'
    body = _format_lines("<text:p>{}</text:p>", text) + markup
    manifest_entries = "".join(
        f'<m:file-entry m:full-path="{path}" m:media-type="{kind}"/>'
        for path, kind in [("/", media_type), ("content.xml", "text/xml"), ("meta.xml", "text/xml")]
    )
    return build_zip(
        {
            "mimetype": media_type,
            "META-INF/manifest.xml": f'<m:manifest xmlns:m="{_ODF}:manifest:1.0">{manifest_entries}'
            "</m:manifest>",
            "content.xml": f"<office:document-content {namespaces}><office:body><office:text>"
            f"{body}</office:text></office:body></office:document-content>",
            "meta.xml": f"<office:document-meta {namespaces}><office:meta><dc:title>"
            f"{escape(title or '')}</dc:title></office:meta></office:document-meta>",
        }
    )


def add_ooxml_parts(body, source_name, parts):
    """`parts` maps names to a relationship kind and a body. `source_name` refers to each one."""
    with zipfile.ZipFile(BytesIO(body)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    directory, _, base_name = source_name.rpartition("/")
    relationships_name = f"{directory}/_rels/{base_name}.rels"
    links = [(kind, f"/{name}") for name, (kind, _) in parts.items()]
    added = _build_relationships(links).replace('Id="r', 'Id="added').encode()
    if relationships_name in files:
        existing = files[relationships_name].removesuffix(b"</Relationships>")
        added = existing + added.partition(b">")[2]
    files |= {name: part for name, (_, part) in parts.items()}
    return build_zip(files | {relationships_name: added})


def _format_lines(template, text):
    return "".join(template.format(escape(line)) for line in text.splitlines())


def _build_relationships(links):
    items = "".join(
        f'<Relationship Id="r{index}" Type="{_RELATIONSHIPS}/{kind}" Target={quoteattr(target)}'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for index, (kind, target) in enumerate(links)
    )
    return f'<Relationships xmlns="{_OOXML}/package/2006/relationships">{items}</Relationships>'


def _build_ooxml(main, kind, parts, title):
    return build_zip(
        {
            "[Content_Types].xml": f'<Types xmlns="{_OOXML}/package/2006/content-types">'
            f'<Override PartName="/{main}" ContentType="application/vnd.openxmlformats-'
            f'officedocument.{kind}.main+xml"/></Types>',
            "_rels/.rels": _build_relationships([("officeDocument", main)]),
            "docProps/core.xml": f'<coreProperties xmlns="{_OOXML}/package/2006/metadata/'
            f'core-properties" {_DUBLIN_CORE}><dc:title>{escape(title or "")}</dc:title>'
            "</coreProperties>",
            **parts,
        }
    )
