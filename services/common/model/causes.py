"""Codes that refine a reason. Code tests these, and never the wording of a `detail`.

They are stored, so a value never changes.
"""

import re

# Reason "conversion_failed": the file is encrypted.
PASSWORD_PROTECTED = "password_protected"
# Reason "connection": the crawler's user may not open a file:// start URL.
PERMISSION_DENIED = "permission_denied"
# Reason "http_error": a live check was not sent, because the host's Retry-After has not ended.
RETRY_AFTER = "retry_after"
# Reason "infinite_space": the referrer's template occurs more often than max_repeats allows.
MAX_REPEATS = "max_repeats"
# Reasons "file_type" and "infinite_space": the URL waits for the sample of its group.
SAMPLE_PENDING = "sample_pending"
# Reason "no_text": the document is a sitemap.
SITEMAP = "sitemap"
# Reason "soft_404": the page's headline says that the page is missing.
ERROR_HEADLINE = "error_headline"
# Reason "noindex": a robots meta tag asks for it, and not an X-Robots-Tag header.
ROBOTS_META_TAG = "robots_meta_tag"

# The detail of these causes quotes the page. A secured page gets this detail instead.
REDACTED_DETAILS = {
    ERROR_HEADLINE: "its headline says that it is missing",
    ROBOTS_META_TAG: "the robots meta tag",
}

# The exact details that version 0.1 wrote, by reason. They do not follow the present wording.
_RELEASED_DETAILS = {
    "conversion_failed": (r"the \w+ is password-protected", PASSWORD_PROTECTED),
    "connection": (r"file:.* cannot be opened: Permission denied", PERMISSION_DENIED),
    "infinite_space": (r"after more than (100 times )?max_repeats = .*", MAX_REPEATS),
    "no_text": (r"a sitemap of \d+ URLs.*", SITEMAP),
    "soft_404": (r"its headline says that it is missing: .*", ERROR_HEADLINE),
    "noindex": (r'the robots meta tag ".*', ROBOTS_META_TAG),
}


def upgrade_released_detail(reason: str, detail: str) -> str:
    """Returns the cause of a value from version 0.1, which stored only `detail`, or "".

    This is the only code that reads the text of a detail. It runs as a value without a cause is
    decoded, so it covers rows, unconsumed events and the reporter's copies alike.
    """
    if reason not in _RELEASED_DETAILS:
        return ""
    pattern, cause = _RELEASED_DETAILS[reason]
    return cause if re.fullmatch(pattern, detail, re.DOTALL) else ""
