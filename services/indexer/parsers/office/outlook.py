"""Outlook's .msg files ([MS-OXMSG])."""

import struct
from functools import partial

from compressed_rtf import decompress

from ..content_builder import ContentBuilder
from ..mail import MailHeaders, add_html_body, add_mail_headers, add_text_body
from .code_pages import get_codec
from .compound_file import CompoundFile
from .converter import add_converted_body

PROPERTIES_STREAM = "__properties_version1.0"

_SUBJECT, _SENDER_NAME, _SENDER_ADDRESS, _SMTP_ADDRESS = 0x0037, 0x0C1A, 0x0C1F, 0x5D01
_CC, _TO, _TEXT_BODY = 0x0E03, 0x0E04, 0x1000
_SHORT_FILE_NAME, _FILE_NAME, _DISPLAY_NAME = 0x3704, 0x3707, 0x3001
# These tags include the property's type.
_SENT_AT, _DELIVERED_AT = 0x00390040, 0x0E060040
_INTERNET_CODE_PAGE, _MESSAGE_CODE_PAGE = 0x3FDE0003, 0x3FFD0003
_HTML_BODY, _RTF_BODY = "__substg1.0_10130102", "__substg1.0_10090102"
_ATTACHED_FILE, _ATTACHED_MESSAGE = "__substg1.0_37010102", "__substg1.0_3701000D"
_FILETIME_EPOCH = -11644473600  # 1 January 1601.


def add_outlook_message(builder: ContentBuilder, file: CompoundFile) -> None:
    numbers = _read_numbers(file.read_stream(PROPERTIES_STREAM))
    internet_code_page = numbers.get(_INTERNET_CODE_PAGE, 0) & 0xFFFF
    codec = get_codec(numbers.get(_MESSAGE_CODE_PAGE, 0) & 0xFFFF or internet_code_page)
    read_string = partial(_read_string, file, codec)
    address = read_string(_SMTP_ADDRESS) or read_string(_SENDER_ADDRESS)
    sender = read_string(_SENDER_NAME)
    if "@" in address and address != sender:  # An Exchange address is a directory path.
        sender = f"{sender} <{address}>" if sender else address
    filetime = numbers.get(_SENT_AT) or numbers.get(_DELIVERED_AT)
    sent_at = _FILETIME_EPOCH + filetime / 10**7 if filetime else None
    headers = MailHeaders(
        read_string(_SUBJECT), sender, read_string(_TO), read_string(_CC), sent_at
    )
    add_mail_headers(builder, headers)

    text = read_string(_TEXT_BODY)
    if _HTML_BODY in file:
        charset = get_codec(internet_code_page) if internet_code_page else ""
        add_html_body(builder, file.read_stream(_HTML_BODY), charset)
    elif text.strip():
        add_text_body(builder, text)
    elif _RTF_BODY in file:
        add_converted_body(builder, decompress(file.read_stream(_RTF_BODY)), "rtf")

    for path in file.list_storages():
        if path.startswith("__attach_"):
            names = (
                read_string(key, path) for key in (_FILE_NAME, _SHORT_FILE_NAME, _DISPLAY_NAME)
            )
            builder.add_attachment(
                next(filter(None, names), ""), partial(_read_attachment, file, path)
            )


def _read_numbers(stream: bytes) -> dict[int, int]:
    """Maps tags to values. The header has 32 bytes, or 24 in an attached message."""
    header_size = 24 if len(stream) % 16 else 32
    return dict(struct.iter_unpack("<I4xQ", stream[header_size:]))


def _read_string(file: CompoundFile, codec: str, key: int, storage: str = "") -> str:
    prefix = f"{storage}/__substg1.0_{key:04X}".removeprefix("/")
    for suffix, stream_codec in (("001F", "utf-16-le"), ("001E", codec)):
        if prefix + suffix in file:
            return file.read_stream(prefix + suffix).decode(stream_codec, "replace").rstrip("\x00")
    return ""


def _read_attachment(file: CompoundFile, storage: str) -> bytes:
    if f"{storage}/{_ATTACHED_MESSAGE}" in file:
        return file.export_storage(f"{storage}/{_ATTACHED_MESSAGE}")
    return file.read_stream(f"{storage}/{_ATTACHED_FILE}")
