"""Whether a PDF's text can be seen. There are too many ways to hide it to list, so the page is drawn and looked at."""

import ctypes
import math

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium

from coco.stream.readers.documents.draft import LEAST_CONTRAST, LEAST_POINTS, are_alike

_MOST_PIXELS = 1200  # along the longer side
_MARGIN = 2  # pixels around a character, so that even a full stop has some ground in view
_LIGHT = 200


class Sight:
    def __init__(self, page: pypdfium2.PdfPage) -> None:
        page.set_rotation(0)  # so that the picture and the text's boxes have the same axes
        self._left, bottom, right, self._top = page.get_bbox()
        self._scale = min(1.5, _MOST_PIXELS / max(right - self._left, self._top - bottom, 1))
        self._pixels = page.render(self._scale, rev_byteorder=True, draw_annots=False).to_numpy()[..., :3].copy()
        # The text that OCR lays over a scan is not drawn either, but it says what the picture shows.
        self._has_picture = next(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]), None) is not None
        self._known: tuple[int | None, bool] = (None, False)

    def is_unseen(self, layer: pypdfium2.PdfTextPage, index: int) -> bool:
        """Of a character. The first of each run of text that was drawn at once decides for the run."""
        run = pdfium.FPDFText_GetTextObject(layer, index)
        address = ctypes.cast(run, ctypes.c_void_p).value
        if address is not None and address != self._known[0]:
            self._known = address, self._look(layer, index, pdfium.FPDFTextObj_GetTextRenderMode(run))
        return self._known[1]

    def _look(self, layer: pypdfium2.PdfTextPage, index: int, mode: int) -> bool:
        if mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE and not self._has_picture:
            return True
        left, bottom, right, top = layer.get_charbox(index, loose=True)
        matrix = pdfium.FS_MATRIX()
        pdfium.FPDFText_GetMatrix(layer, index, matrix)
        size = abs(pdfium.FPDFText_GetFontSize(layer, index)) * math.hypot(matrix.c, matrix.d)
        if max(size, top - bottom) < LEAST_POINTS:  # a font of bitmaps may have any nominal size
            return True
        rows = self._range(self._top - top, self._top - bottom)
        patch = self._pixels[rows, self._range(left - self._left, right - self._left)].reshape(-1, 3)
        if not len(patch) or np.ptp(patch, axis=0).max() <= LEAST_CONTRAST:  # off the page, covered or blending in
            return True
        if mode != pdfium.FPDF_TEXTRENDERMODE_FILL:
            return False
        # White text may lie among black text, whose ink is then in view.
        channels = [ctypes.c_uint() for _ in range(4)]
        if not pdfium.FPDFText_GetFillColor(layer, index, *channels):
            return False
        red, green, blue, opacity = (channel.value for channel in channels)
        if opacity <= LEAST_CONTRAST:
            return not self._has_picture
        return min(red, green, blue) > _LIGHT and are_alike((red, green, blue), tuple(np.median(patch, axis=0)))

    def _range(self, low: float, high: float) -> slice:
        return slice(max(0, int(low * self._scale) - _MARGIN), max(0, math.ceil(high * self._scale) + _MARGIN))
