"""Stores what OCR has read, so that no later extraction of the same response reads it again."""

import msgspec
from xxhash import xxh3_128

from ..common.model.value import Value
from ..common.store.interface import Store
from ..common.store.serialization import compress_blob, decompress_blob
from .parsers.scanned_pages import OcrTexts


class _StoredTexts(Value, kw_only=True):
    # A purge finds the blob by this field, as it finds a document.
    url: str
    texts: OcrTexts


def compute_ocr_key(url: str, body: bytes) -> str:
    digest = xxh3_128(f"ocr {url}\n".encode())
    digest.update(body)
    return digest.hexdigest()


def load_ocr_texts(store: Store, ocr_key: str) -> OcrTexts | None:
    blob = store.get_blobs([ocr_key]).get(ocr_key)
    return msgspec.msgpack.decode(decompress_blob(blob), type=_StoredTexts).texts if blob else None


def save_ocr_texts(store: Store, ocr_key: str, url: str, texts: OcrTexts) -> None:
    encoded_texts = msgspec.msgpack.encode(_StoredTexts(url=url, texts=texts))
    store.put_blobs({ocr_key: compress_blob(encoded_texts)})
