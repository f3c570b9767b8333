"""No page size makes OCR render an image without bounds."""

from hypothesis import given, settings
from hypothesis import strategies as st

from crawlsight.indexer.ocr.recognizer import compute_render_scale

PAGE_SIDES = st.floats(min_value=0, max_value=1e9)


def test_a_letter_page_is_rendered_at_300_dots_per_inch():
    assert round(612 * compute_render_scale(612, 792)) == 2550


@settings(derandomize=True)
@given(PAGE_SIDES, PAGE_SIDES)
def test_the_image_of_any_page_is_bounded(width, height):
    scale = compute_render_scale(width, height)
    assert round(width * height * scale**2) <= 18_000_000
    assert round(max(width, height) * scale) <= 30_000
