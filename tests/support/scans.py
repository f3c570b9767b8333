"""Builds PDFs whose pages are pictures of text."""

from io import BytesIO

import pypdfium2

from .documents import build_pdf

_PIXELS_PER_POINT = 2


def build_scanned_pdf(*page_texts, cover_text=None):
    """Each page is one image. With `cover_text`, the first page has a text layer instead."""
    document = pypdfium2.PdfDocument.new()
    if cover_text:
        document.import_pages(pypdfium2.PdfDocument(build_pdf(cover_text)))
    for text in page_texts:
        original_page = pypdfium2.PdfDocument(build_pdf(text))[0]
        width, height = original_page.get_size()
        image = pypdfium2.PdfImage.new(document)
        image.set_bitmap(original_page.render(scale=_PIXELS_PER_POINT, grayscale=True))
        image.set_matrix(pypdfium2.PdfMatrix().scale(width, height))
        page = document.new_page(width, height)
        page.insert_obj(image)
        page.gen_content()
    output = BytesIO()
    document.save(output)
    return output.getvalue()
