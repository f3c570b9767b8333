"""The media types that the built-in parsers and the sniffer refer to."""

HTML = "text/html"
XHTML = "application/xhtml+xml"
TEXT = "text/plain"
XML = "application/xml"
UNKNOWN = "application/octet-stream"
PDF = "application/pdf"
ZIP = "application/zip"
TAR = "application/x-tar"
GZIP = "application/gzip"
BZIP2 = "application/x-bzip2"
XZ = "application/x-xz"
OLE = "application/x-ole-storage"
DOC = "application/msword"
XLS = "application/vnd.ms-excel"
PPT = "application/vnd.ms-powerpoint"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
ODT = "application/vnd.oasis.opendocument.text"
ODS = "application/vnd.oasis.opendocument.spreadsheet"
ODP = "application/vnd.oasis.opendocument.presentation"
RTF = "application/rtf"
EPUB = "application/epub+zip"
EML = "message/rfc822"
MHTML = "multipart/related"
MSG = "application/vnd.ms-outlook"
JSON = "application/json"
# Office documents that are one XML file. These formats have no registered media type.
FLAT_OFFICE = "application/x-office+xml"
JAR = "application/java-archive"

HTML_TYPES = frozenset({HTML, XHTML})
XML_TYPES = frozenset({XML, "text/xml", "application/rss+xml", "application/atom+xml"})
OLE_TYPES = frozenset({OLE, DOC, XLS, PPT, MSG})
ARCHIVE_TYPES = frozenset({ZIP, TAR, GZIP, BZIP2, XZ})

# Formats without a built-in parser. They are recognized so that they are not parsed as text.
UNPARSED_EXTENSIONS = {
    **dict.fromkeys(["jar", "war", "apk"], JAR),
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
UNPARSED_SIGNATURES = {
    rb"%!PS": "application/postscript",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"\x89PNG\r\n": "image/png",
    rb"GIF8[79]a": "image/gif",
}
