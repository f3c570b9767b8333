"""Recognizes a URL whose query authorizes the request, as those of S3, Azure and CDNs do."""

import re

_SIGNATURE_PARAMETER = re.compile(
    r"[?&](?:[\w.-]{0,30}[-_.])?(?:sig|signature|hmac|token|jwt|tempauth|expires)_{0,2}=",
    re.IGNORECASE,
)


def is_signed_url(url: str) -> bool:
    return "?" in url and _SIGNATURE_PARAMETER.search(url) is not None
