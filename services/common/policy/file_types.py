"""The file types that have no indexable text, and so are not downloaded."""

from ..model.urls import get_path

_EXTENSIONS_BY_TYPE = {
    "an image": "apng avif bmp gif heic ico jpeg jpg png psd svg svgz tif tiff webp",
    "audio": "aac aif aiff flac m4a mid midi mp3 oga ogg opus wav wma",
    "video": "3gp avi flv m4v mkv mov mp4 mpeg mpg ogv swf webm wmv",
    "a font": "eot otf ttf woff woff2",
    "a program": "apk class deb dll dmg exe iso jar msi rpm wasm whl",
    "a style sheet": "css",
    "a script": "js mjs",
}
_TYPE_BY_EXTENSION = {
    extension: file_type
    for file_type, extensions in _EXTENSIONS_BY_TYPE.items()
    for extension in extensions.split()
}
_EXCLUDED_MEDIA_TYPES = (
    "image/",
    "audio/",
    "video/",
    "font/",
    "text/css",
    "text/javascript",
    "application/javascript",
    "application/wasm",
    "application/java-archive",
    "application/x-msdownload",
    "application/x-msdos-program",
    "application/x-executable",
    "application/vnd.microsoft.portable-executable",
)

# The types that override an extension. Any other, such as text/plain, may be a server default.
PAGE_TYPES = ("text/html", "application/xhtml+xml", "application/pdf")


def describe_excluded_extension(url: str) -> str | None:
    """Describes the type that the extension indicates. On the web, only a response confirms it."""
    name = get_path(url).rpartition("/")[2]
    _, dot, extension = name.rpartition(".")
    # Wikis name a page after the file that it describes: /wiki/File:Map.png is HTML.
    if not dot or ":" in name:
        return None
    file_type = _TYPE_BY_EXTENSION.get(extension.lower())
    return f".{extension} is {file_type}" if file_type else None


def is_excluded_type(content_type: str) -> bool:
    return content_type.lower().startswith(_EXCLUDED_MEDIA_TYPES)


def is_excluded_response(url: str, content_type: str) -> bool:
    """Whether the headers suffice to skip the body. Without `content_type` they do not."""
    if not content_type or content_type.lower().startswith(PAGE_TYPES):
        return False
    return is_excluded_type(content_type) or describe_excluded_extension(url) is not None
