"""The compound files of Office 97-2003 and Outlook, embedded objects, and encrypted packages."""

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from ....common.model.timestamps import to_timestamp
from ..base import ArchiveLimits, Content, ParseError, Parser, ParseRequest, PasswordProtectedError
from ..content_builder import ContentBuilder
from ..media_types import DOC, MSG, OLE, OLE_TYPES, PPT, XLS
from ..properties import set_properties
from .code_pages import get_codec
from .embedded_objects import read_packager_file

if TYPE_CHECKING:
    from .compound_file import CompoundFile

_SUMMARY = "\x05SummaryInformation"
_CODE_PAGE, _TITLE, _SUBJECT, _AUTHOR, _KEYWORDS, _COMMENTS = range(1, 7)
_CREATED, _LAST_SAVED = 12, 13
_PACKAGER_STREAM = "\x01Ole10Native"
# An embedded OOXML, OpenDocument or PDF file is a stream with one of these names.
_FILE_STREAMS = ("Package", "package_stream", "CONTENTS")


class OleParser(Parser):
    """The stream names decide between Word, Excel, PowerPoint and Outlook."""

    media_types = OLE_TYPES
    extensions = {
        **dict.fromkeys(["doc", "dot"], DOC),
        **dict.fromkeys(["xls", "xlt"], XLS),
        **dict.fromkeys(["ppt", "pps"], PPT),
        "msg": MSG,
    }
    signatures = {rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": OLE}
    container_type = OLE

    def parse_document(self, request: ParseRequest, limits: ArchiveLimits) -> Content:
        from .compound_file import CompoundFile

        file = CompoundFile(request.body, limits.max_size)
        builder = ContentBuilder(limits, robots_token=request.settings.robots_token)
        builder.content.media_type = _read_streams(builder, file, request.body)
        # Word keeps its embedded objects in ObjectPool, and Excel in storages named MBD….
        excel_objects = [path for path in file.list_storages() if path.startswith("MBD")]
        for path in file.list_storages("ObjectPool") + excel_objects:
            builder.add_attachment("", partial(file.export_storage, path))
        if file.ole.parsing_issues:
            builder.content.warnings.append("the file's directory is damaged")
        if _SUMMARY in file and file.ole.get_size(_SUMMARY) <= len(request.body):
            _read_summary(builder.content, file.ole.getproperties(_SUMMARY, convert_time=True))
        return builder.build_content()


def _read_streams(builder: ContentBuilder, file: CompoundFile, body: bytes) -> str:
    """Returns the media type."""
    from .legacy_excel import add_xls_sheets
    from .legacy_powerpoint import add_ppt_slides
    from .legacy_word import add_doc_text
    from .outlook import PROPERTIES_STREAM, add_outlook_message

    if "EncryptedPackage" in file:
        raise PasswordProtectedError("document")
    if "WordDocument" in file:
        add_doc_text(builder, body, file.read_stream)
        return DOC
    if "PowerPoint Document" in file:
        add_ppt_slides(builder, body, file.read_stream)
        return PPT
    if "Workbook" in file or "Book" in file:
        add_xls_sheets(builder, file.read_stream("Workbook" if "Workbook" in file else "Book"))
        return XLS
    if PROPERTIES_STREAM in file:
        add_outlook_message(builder, file)
        return MSG
    _add_wrapped_file(builder, file)
    return OLE


def _add_wrapped_file(builder: ContentBuilder, file: CompoundFile) -> None:
    from .compound_file import DAMAGED_DETAIL

    stream_name = next((name for name in _FILE_STREAMS if name in file), None)
    if stream_name:
        builder.add_attachment("", partial(file.read_stream, stream_name))
    elif _PACKAGER_STREAM in file:
        name, body = read_packager_file(file.read_stream(_PACKAGER_STREAM)[4:])
        builder.add_attachment(name, lambda: body)
    elif file.ole.parsing_issues:
        raise ParseError("conversion_failed", DAMAGED_DETAIL)
    else:
        detail = "the compound file is not a Word, Excel, PowerPoint or Outlook file"
        raise ParseError("unsupported_type", detail)


def _read_summary(content: Content, properties: dict[int, object]) -> None:
    code_page = properties.get(_CODE_PAGE)
    codec = get_codec(code_page & 0xFFFF if isinstance(code_page, int) else 0)  # Stored signed.
    texts: dict[int, str] = {}
    timestamps: dict[int, float | None] = {}
    for key, value in properties.items():
        if isinstance(value, datetime):
            timestamps[key] = to_timestamp(value)
        elif isinstance(value, str):
            texts[key] = value
        elif isinstance(value, bytes) and key <= _COMMENTS:
            texts[key] = value.decode(codec, "replace")
    set_properties(
        content,
        title=texts.get(_TITLE),
        description=texts.get(_COMMENTS),
        author=texts.get(_AUTHOR),
        subject=texts.get(_SUBJECT),
        keywords=texts.get(_KEYWORDS),
        created_at=timestamps.get(_CREATED),
        modified_at=timestamps.get(_LAST_SAVED),
    )
