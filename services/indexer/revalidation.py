"""Handles a 304 whose X-Robots-Tag differs from the stored one.

A server's configuration can add that header without changing any validator.
"""

from msgspec.structs import replace

from ..common.model.events import FetchResponse
from ..common.policy.robots_directives import parse_directives
from ..common.store.interface import Store
from ..common.store.serialization import unpack_document

ROBOTS_HEADER = "x-robots-tag"


def apply_robots_header(store: Store, response: FetchResponse, robots_token: str) -> FetchResponse:
    """Returns `response`, or if its directives changed, a response with the stored body."""
    blob = store.get_blobs([response.document_key]).get(response.document_key)
    if not blob:
        return response
    document = unpack_document(blob)
    stored_directives = parse_directives(document.headers.get(ROBOTS_HEADER, ""), [], robots_token)
    if stored_directives == parse_directives(response.headers[ROBOTS_HEADER], [], robots_token):
        return response
    return replace(
        response, headers=document.headers | response.headers, body_key=document.body_key
    )
