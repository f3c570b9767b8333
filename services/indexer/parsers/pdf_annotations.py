"""What a PDF holds beside its pages' text: comments, form values, links and attachments."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial

from pypdfium2 import PdfAttachment, PdfDocument, PdfPage, raw

from .content_builder import ContentBuilder

_PASSWORD_FLAG = 1 << 13
_UNCHECKED = "Off"


def read_annotations(builder: ContentBuilder, document: PdfDocument, page: PdfPage) -> list[str]:
    """Returns the page's comments and form values, and adds its attachments to `builder`."""
    texts = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        subtype = raw.FPDFAnnot_GetSubtype(annotation)
        is_hidden = raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN
        if subtype == raw.FPDF_ANNOT_FILEATTACHMENT:
            attachment = PdfAttachment(raw.FPDFAnnot_GetFileAttachment(annotation), document)
            _add_attachment(builder, attachment)
        if subtype == raw.FPDF_ANNOT_WIDGET and not is_hidden:
            texts.append(_format_field(document, annotation))
        elif subtype not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP) and not is_hidden:
            texts.append(
                _join_label(_get_entry(annotation, "T"), _get_entry(annotation, "Contents"))
            )
        raw.FPDFPage_CloseAnnot(annotation)
    # The buttons of a radio group all have the group's name and value.
    return list(dict.fromkeys(filter(None, texts)))


def _format_field(document: PdfDocument, annotation: object) -> str:
    form = document.formenv
    if not form:  # Without an AcroForm dictionary, a widget inherits nothing.
        flags = ctypes.c_float()
        raw.FPDFAnnot_GetNumberValue(annotation, b"Ff", flags)
        is_password = int(flags.value) & _PASSWORD_FLAG
        name, value = _get_entry(annotation, "T"), _get_entry(annotation, "V")
    else:
        is_password = raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & _PASSWORD_FLAG
        name = _read_string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
        name = name or _read_string(raw.FPDFAnnot_GetFormFieldName, form, annotation)
        value = _get_selected_labels(form, annotation)
        value = value or _read_string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
    return "" if is_password or value == _UNCHECKED else _join_label(name, value)


def _get_selected_labels(form: object, annotation: object) -> str:
    """The value of a list or a combo box can be a code that the reader never sees."""
    choice_types = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
    if raw.FPDFAnnot_GetFormFieldType(form, annotation) not in choice_types:
        return ""
    return ", ".join(
        _read_string(raw.FPDFAnnot_GetOptionLabel, form, annotation, index)
        for index in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, index)
    )


def _join_label(label: str, value: str) -> str:
    return f"{label}: {value}" if label and value.strip() else value.strip()


def _get_entry(annotation: object, key: str) -> str:
    return _read_string(raw.FPDFAnnot_GetStringValue, annotation, key.encode())


def _read_string(function: Callable[..., int], *arguments: object) -> str:
    """Calls a PDFium `function` that writes UTF-16 to a buffer, and returns the size it needs."""
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    function(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "ignore").rstrip("\x00")


def iter_links(document: PdfDocument, page: PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        size = raw.FPDFAction_GetURIPath(document, action, None, 0) if action else 0
        if size:
            buffer = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(document, action, buffer, size)
            yield buffer.value.decode(errors="replace")


def get_bookmark_levels(document: PdfDocument) -> dict[str, int]:
    """Maps each bookmark's title to its level, starting at 1."""
    return {
        _read_string(raw.FPDFBookmark_GetTitle, bookmark).strip(): bookmark.level + 1
        for bookmark in document.get_toc()
    }


def add_attachments(builder: ContentBuilder, document: PdfDocument) -> None:
    """These include the files of a portfolio, and the values of a form that is only XFA."""
    for index in range(document.count_attachments()):
        _add_attachment(
            builder, PdfAttachment(raw.FPDFDoc_GetAttachment(document, index), document)
        )
    if document.get_formtype() != raw.FORMTYPE_XFA_FULL:
        return
    builder.content.warnings.append("the labels of an XFA form were not read")
    for index in range(raw.FPDF_GetXFAPacketCount(document)):
        name = ctypes.create_string_buffer(16)
        raw.FPDF_GetXFAPacketName(document, index, name, len(name))
        if name.value == b"datasets":
            builder.add_attachment(".xml", partial(_read_xfa_packet, document, index))


def _add_attachment(builder: ContentBuilder, attachment: PdfAttachment) -> None:
    name = _read_string(raw.FPDFAttachment_GetName, attachment)
    builder.add_attachment(name, lambda: bytes(attachment.get_data()))


def _read_xfa_packet(document: PdfDocument, index: int) -> bytes:
    size = ctypes.c_ulong()
    raw.FPDF_GetXFAPacketContent(document, index, None, 0, size)
    buffer = ctypes.create_string_buffer(size.value)
    raw.FPDF_GetXFAPacketContent(document, index, buffer, len(buffer), size)
    return buffer.raw
