"""The PNG in which a texture is saved, against Pillow."""

import io

import numpy as np
import pytest

from partsort.look import plain_png

Image = pytest.importorskip("PIL.Image")


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (300, 2)])
def test_pillow_reads_the_same_pixels(shape):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 4), dtype="u1")
    content = plain_png.encoded(pixels)
    assert np.array_equal(Image.open(io.BytesIO(content)), pixels)
    assert np.array_equal(plain_png.decoded(content), pixels)


def test_a_file_that_is_cut_or_changed_anywhere_is_declined():
    content = plain_png.encoded(np.arange(24, dtype="u1").reshape(2, 3, 4))
    for place, byte in enumerate(content):
        assert plain_png.decoded(content[:place]) is None
        assert plain_png.decoded(content[:place] + bytes([byte ^ 1]) + content[place + 1 :]) is None
