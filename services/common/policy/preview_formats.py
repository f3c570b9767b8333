"""The file formats that get a preview, and the blob keys of previews."""

from ..model.document_metadata import DocumentMetadata

PDF = "pdf"
_OOXML = "application/vnd.openxmlformats-officedocument"
_ODF = "application/vnd.oasis.opendocument"
# Maps each media type to its format, which is also the file extension that LibreOffice expects.
PREVIEW_FORMATS = {
    "application/pdf": PDF,
    "application/msword": "doc",
    "application/vnd.ms-excel": "xls",
    "application/vnd.ms-powerpoint": "ppt",
    f"{_OOXML}.wordprocessingml.document": "docx",
    f"{_OOXML}.spreadsheetml.sheet": "xlsx",
    f"{_OOXML}.presentationml.presentation": "pptx",
    f"{_ODF}.text": "odt",
    f"{_ODF}.spreadsheet": "ods",
    f"{_ODF}.presentation": "odp",
}


def get_preview_format(metadata: DocumentMetadata | None) -> str:
    """Returns "" if there is no preview. An archive member has no stored body to render."""
    if not metadata or not metadata.body_key:
        return ""
    return PREVIEW_FORMATS.get(metadata.content_type, "")


def get_preview_key(body_key: str) -> str:
    """It is derived from `body_key`, so no record has to store it and duplicates share it."""
    return f"{body_key}-preview"


def list_preview_keys(metadata: DocumentMetadata | None) -> list[str]:
    """Returns the key that the preview would have, or an empty list."""
    if not metadata or not get_preview_format(metadata):
        return []
    return [get_preview_key(metadata.body_key)]
