"""The process of one conversion: it enters the sandbox, and then renders the first page."""

import multiprocessing
import os
import resource
import signal
import struct
import threading
import zlib
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

import msgspec
import pypdfium2 as pdfium

from ...common.policy.preview_formats import PDF
from ...common.system.memory import set_memory_limit
from .job import ConversionError, ConversionJob, ConversionResult
from .libreoffice import export_first_page
from .sandbox import enter_sandbox, is_sandbox_available

_LONGER_SIDE_PIXELS = 640
_MAX_FILE_BYTES = 1_000_000_000


def run_conversion(job: ConversionJob, result_pipe: Connection, worker_pipe: Connection) -> None:
    """`worker_pipe` is inherited from the supervisor, and is closed before the file is read."""
    worker_pipe.close()
    os.setpgid(0, 0)
    threading.Thread(target=_exit_with_supervisor, daemon=True).start()
    with suppress(ValueError):  # The hard limit may already be lower.
        resource.setrlimit(resource.RLIMIT_FSIZE, (_MAX_FILE_BYTES, _MAX_FILE_BYTES))
    set_memory_limit(job.memory_limit)
    try:
        result = ConversionResult(image=_render_first_page(_prepare_pdf(job)))
    except ConversionError as error:
        result = ConversionResult(error_message=str(error))
    except MemoryError:
        result = ConversionResult(error_message=job.memory_limit_message)
    except pdfium.PdfiumError:
        result = ConversionResult(error_message="its first page is missing or damaged")
    except Exception as error:
        result = ConversionResult(error_message=f"the converter failed with {type(error).__name__}")
    result_pipe.send_bytes(msgspec.msgpack.encode(result))


def _exit_with_supervisor() -> None:
    supervisor = multiprocessing.parent_process()
    assert supervisor
    wait([supervisor.sentinel])
    os.killpg(0, signal.SIGKILL)


def _prepare_pdf(job: ConversionJob) -> Path:
    if job.file_format != PDF:
        return export_first_page(job)
    # PDFium follows no links and runs no scripts, so it also runs where there is no sandbox.
    if is_sandbox_available():
        enter_sandbox(Path(job.directory))
    return job.input_path


def _render_first_page(pdf_path: Path) -> bytes:
    document = pdfium.PdfDocument(pdf_path)
    document.init_forms()  # Without this, the fields of a form may be rendered blank.
    page = document[0]
    bitmap = page.render(
        # PDFium rounds the size up, so a floating-point error could add a pixel.
        scale=(_LONGER_SIDE_PIXELS - 1e-6) / max(page.get_size()),
        rev_byteorder=True,
        force_bitmap_format=pdfium.raw.FPDFBitmap_BGR,
    )
    pixels, row_bytes = bytes(bitmap.buffer), 3 * bitmap.width
    rows = (pixels[start : start + row_bytes] for start in range(0, len(pixels), bitmap.stride))
    return b"".join(
        [
            b"\x89PNG\r\n\x1a\n",
            # 8-bit RGB. The zero byte before each row means that it is not filtered.
            _encode_png_chunk(b"IHDR", struct.pack(">IIBB3x", bitmap.width, bitmap.height, 8, 2)),
            _encode_png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows))),
            _encode_png_chunk(b"IEND", b""),
        ]
    )


def _encode_png_chunk(chunk_type: bytes, data: bytes) -> bytes:
    checksum = zlib.crc32(chunk_type + data)
    return struct.pack(">I", len(data)) + chunk_type + data + struct.pack(">I", checksum)
