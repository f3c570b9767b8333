"""Windows code pages, by which old Office files name their encodings."""

# Each name is both a Python codec and a charset label.
_CODECS = {
    932: "ms932",
    936: "gbk",
    949: "korean",
    950: "big5",
    1200: "utf-16le",
    10000: "macintosh",
    20866: "koi8-r",
    **{28590 + part: f"iso-8859-{part}" for part in (2, 5, 7, 9, 15)},
    50220: "iso-2022-jp",
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    65001: "utf-8",
}


def get_codec(code_page: int) -> str:
    """Returns Windows-1252 for an unknown `code_page`."""
    codec = _CODECS.get(code_page, f"cp{code_page}")
    try:
        "".encode(codec)
    except LookupError:
        return "cp1252"
    return codec
