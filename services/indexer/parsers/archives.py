"""The parsers of tar files, compressed files and zip files, which include office documents."""

from io import BytesIO
from urllib.parse import unquote
from zipfile import ZipFile

from ...common.model.urls import get_path
from .archive_members import read_compressed, read_tar, read_zip
from .base import ArchiveLimits, Content, Parser, ParseRequest
from .media_types import BZIP2, DOCX, EPUB, GZIP, ODP, ODS, ODT, PPTX, TAR, XLSX, XZ, ZIP


class TarParser(Parser):
    media_types = frozenset({TAR})
    extensions = {"tar": TAR}
    signatures = {rb"(?s:.{257})ustar(?:  )?\x00": TAR}

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        return Content(members=read_tar(request.body, limits))


class CompressedFileParser(Parser):
    media_types = frozenset({GZIP, BZIP2, XZ})
    extensions = {"gz": GZIP, "tgz": GZIP, "bz2": BZIP2, "xz": XZ}
    signatures = {rb"\x1f\x8b": GZIP, rb"BZh[1-9]1AY&SY": BZIP2, rb"\xfd7zXZ\x00": XZ}

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        path = unquote(get_path(request.url))
        return Content(members=read_compressed(request.body, request.media_type, path, limits))


class ZipParser(Parser):
    """The entry names decide between OOXML, EPUB, OpenDocument and a plain archive."""

    media_types = frozenset({ZIP, DOCX, XLSX, PPTX, ODT, ODS, ODP, EPUB})
    extensions = {
        "zip": ZIP,
        "epub": EPUB,
        **dict.fromkeys(["docx", "docm", "dotx"], DOCX),
        **dict.fromkeys(["xlsx", "xlsm", "xltx", "xlsb"], XLSX),
        **dict.fromkeys(["pptx", "pptm", "ppsx", "potx"], PPTX),
        **dict.fromkeys(["odt", "ott"], ODT),
        **dict.fromkeys(["ods", "ots"], ODS),
        **dict.fromkeys(["odp", "otp"], ODP),
    }
    signatures = {rb"PK(?:\x03\x04|\x05\x06)": ZIP}
    container_type = ZIP

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        with ZipFile(BytesIO(request.body)) as archive:
            names = set(archive.namelist())
            # One name suffices: a corrupt document must fail, and not yield its XML as members.
            if names & {"[Content_Types].xml", "_rels/.rels", "word/document.xml"}:
                from .office.ooxml import parse_ooxml

                return parse_ooxml(archive, limits)
            if {"mimetype", "META-INF/container.xml"} <= names:
                from .office.epub import parse_epub

                return parse_epub(archive, limits)
            if "mimetype" in names or {"content.xml", "META-INF/manifest.xml"} <= names:
                from .office.opendocument import parse_opendocument

                return parse_opendocument(archive, limits)
            return Content(media_type=ZIP, members=read_zip(archive, limits))
