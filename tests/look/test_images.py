"""A texture is what an image viewer shows, and is held once."""

import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from support import assert_same

from partsort import Look
from partsort.look.blender_images import upright
from partsort.look.look import pixels_of

Image = pytest.importorskip("PIL.Image")

#: Blocks of grey, which a JPEG keeps too.
UPRIGHT = np.kron(np.uint8([[0, 50, 100], [150, 200, 250]]), np.ones((8, 8), np.uint8))
#: By EXIF's orientation, how a camera would have stored that picture.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: np.rot90(UPRIGHT, 2),
    4: UPRIGHT[::-1],
    5: UPRIGHT.T,
    6: np.rot90(UPRIGHT, 1),
    7: np.rot90(UPRIGHT, 2).T,
    8: np.rot90(UPRIGHT, -1),
}


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_exif_turns_a_texture_upright(folder, name, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(STORED[orientation].copy()).save(name, exif=exif, quality=100)
    np.testing.assert_allclose(pixels_of(Look(name))[..., 0], UPRIGHT, atol=3)
    assert_same(upright(STORED[orientation], Path(name).read_bytes()), UPRIGHT)


def png_of_16_bits(color_type, levels, clear):
    def chunk(name, body):
        return (
            struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        )

    chunks = [
        chunk(b"IHDR", struct.pack(">2I5B", len(levels), 1, 16, color_type, 0, 0, 0)),
        chunk(b"tRNS", np.array(clear, ">u2").tobytes()),
        chunk(b"IDAT", zlib.compress(b"\0" + np.array(levels, ">u2").tobytes())),
        chunk(b"IEND", b""),
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


@pytest.mark.parametrize(("color_type", "channels"), [(0, 1), (2, 3)])
def test_a_transparent_level_of_16_bits_is_clear(folder, color_type, channels):
    levels = [[level] * channels for level in (0, 0x8000, 0xFFFF)]
    Path("a.png").write_bytes(png_of_16_bits(color_type, levels, levels[1]))
    assert pixels_of(Look("a.png"))[0, :, 2:].tolist() == [[0, 255], [128, 0], [255, 255]]


def test_32_bits_are_refused(folder):
    Image.fromarray(np.int32([[0, 2**30]])).save("a.tiff")
    with pytest.raises(ValueError, match="a.tiff holds signed or 32-bit integers"):
        Look("a.tiff")


def test_an_image_of_pillows_with_a_palette():
    image = Image.frombytes("P", (2, 1), bytes([0, 1]))
    image.putpalette([255, 0, 0, 0, 0, 255])
    image.info["transparency"] = 1
    assert pixels_of(Look(image)).tolist() == [[[255, 0, 0, 255], [0, 0, 255, 0]]]


def test_looks_share_their_pixels_until_the_file_changes(folder):
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64, 4), np.uint8)
    Image.fromarray(pixels).save("a.png")
    looks = [Look(texture, aspect=n) for n in range(1, 9) for texture in ("a.png", pixels)]
    pickled = pickle.dumps(looks)
    assert len(pickled) < 1.5 * pixels.nbytes
    assert len({id(pixels_of(look)) for look in looks + pickle.loads(pickled)}) == 1
    Image.fromarray(~pixels).save("a.png")
    assert_same(pixels_of(Look("a.png")), ~pixels)


def test_exif_that_cannot_be_read_is_ignored(folder):
    Image.new("RGB", (4, 2), "red").save("a.png", exif=b"Exif\0\0garbage")
    assert Look("a.png") == Look(np.full((2, 4, 4), (255, 0, 0, 255), np.uint8))
