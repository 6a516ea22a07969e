"""GIFs, WebPs, MP4s and animations, decoded and compared with the PNG frames."""

import base64
import io
import pickle
import weakref
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, without_clear_colors

from partsort import Camera

viz = pytest.importorskip("partsort.viz")
Image = pytest.importorskip("PIL.Image")
ImageSequence = pytest.importorskip("PIL.ImageSequence")

FIRE = Path(viz.__file__).parents[1] / "scenes" / "campfire.toml"
HOW = {"frames": "30-35", "size": (161, 121)}
CAMERA = Camera.look_at((0, 0, 4), (0, 0, 0))


def pngs(**how):
    return [np.asarray(Image.open(path)) for path in viz.render_frames(FIRE, "a.##.png", **how)]


def decoded(file, mode="RGB"):
    """The frames, and the milliseconds that they last in all."""
    with Image.open(file) as image:
        frames = [frame.convert(mode) for frame in ImageSequence.Iterator(image)]
    return list(map(np.asarray, frames)), sum(frame.info.get("duration", 0) for frame in frames)


def in_notebook(animation):
    return io.BytesIO(base64.b64decode(animation._repr_html_().split("base64,")[1][:-2]))


def dot(frame):
    return {"x": [frame / 50 - 1], "y": 0, "z": 0, "size": 2}


def test_a_webp_and_an_animation_are_exactly_the_frames(folder):
    viz.render_frames(FIRE, "a.webp", **HOW)
    animation = pickle.loads(pickle.dumps(viz.render_frames(FIRE, **HOW)))
    animation.save("b.webp")
    assert (animation.frames, animation.gif[:3]) == (6, b"GIF")
    for file in ("a.webp", "b.webp", in_notebook(animation)):
        frames, total_ms = decoded(file)
        assert_same(np.stack(frames), np.stack(pngs(**HOW)))
        assert total_ms == 250


@pytest.mark.parametrize("frames", ["30", "30-32"])
def test_a_webp_has_alpha_where_asked(command, frames):
    line = f"render {FIRE.as_posix()} -o a.webp --alpha --frames {frames} --size 41 31"
    assert command(line)[0] == 0
    expected = pngs(frames=frames, size=(41, 31), background=None)
    for frame, png in zip(decoded("a.webp", "RGBA")[0], expected, strict=True):
        assert_same(without_clear_colors(frame), without_clear_colors(png))


def test_a_notebook_keeps_the_speed_of_any_rate():
    animation = viz.render_frames(dot, frames="1-60", fps=240, camera=CAMERA, size=(64, 48))
    frames, total_ms = decoded(in_notebook(animation))
    assert (animation.frames, len(frames), total_ms) == (60, 20, 250)
    with pytest.raises(ValueError, match="a GIF plays at"):
        animation.save("a.gif")


def test_a_stored_animation_still_plays():
    images = [Image.new("RGB", (4, 4), color) for color in ("red", "red", "blue")]
    file = io.BytesIO()
    images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=100)
    stored = viz.Animation.__new__(viz.Animation)
    stored.__setstate__({"gif": file.getvalue(), "frames": 3})
    assert (stored.frames, stored.gif) == (3, file.getvalue())
    assert decoded(in_notebook(stored))[1] == 300


def test_a_gifs_glow_has_no_rings_and_its_pattern_stays_still(folder):
    how = HOW | {"size": (320, 240)}
    viz.render_frames(FIRE, "a.gif", **how)
    gif, true = np.array(decoded("a.gif")[0], int), np.array(pngs(**how), int)
    # A ring is an error that is left after averaging over a few pixels.
    blurred = np.abs((gif - true).reshape(6, 30, 8, 40, 8, 3).mean(axis=(2, 4)))
    assert blurred[:, 23:].max() < 2.5
    is_still = (true[1:] == true[:-1]).all(axis=3)
    assert_same(gif[1:][is_still], gif[:-1][is_still])
    assert_same(gif[:, :8, :8], true[:, :8, :8])  # the background stays flat


@pytest.mark.parametrize("size", [(161, 121), (160, 120)])
def test_an_mp4_has_the_frames_rate_size_and_tags(folder, size):
    av = pytest.importorskip("av")
    viz.render_frames(FIRE, "a.mp4", frames="30-40x2", size=size)
    with av.open("a.mp4") as file:
        codec = file.streams.video[0].codec_context
        tags = codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range
        assert tags == (1, 1, 13, 1)
        frames = list(file.decode(video=0))
    assert [frame.pts * frame.time_base for frame in frames] == [Fraction(n, 12) for n in range(6)]
    for frame, png in zip(frames, pngs(frames="30-40x2", size=size), strict=True):
        assert np.abs(np.asarray(frame.to_image(), int) - png).mean() < 3


@pytest.mark.parametrize("name", ["a.mp4", "a.webp"])
def test_pictures_are_let_go_as_they_are_encoded(folder, monkeypatch, name):
    if name == "a.mp4":
        pytest.importorskip("av")
    draw, drawn, held = viz.frames.picture_of, [], []

    def watched(*arguments):
        held.append(sum(picture() is not None for picture in drawn))
        drawn.append(weakref.ref(picture := draw(*arguments)))
        return picture

    monkeypatch.setattr(viz.frames, "picture_of", watched)
    viz.render_frames(dot, name, frames="1-30", camera=CAMERA, size=(16, 16))
    assert len(held) == 30
    assert max(held) <= 3


@pytest.mark.parametrize("name", ["a.mp4", "a.webp", "a.gif"])
def test_a_failure_leaves_the_old_file_and_names_its_own_cause(folder, name):
    if name == "a.mp4":
        pytest.importorskip("av")

    def failing(frame):
        return np.load("missing.npy") if frame == 39 else dot(frame)

    Path(name).write_bytes(b"old")
    with pytest.raises(FileNotFoundError, match=r"missing\.npy"):
        viz.render_frames(failing, name, frames="1-40", camera=CAMERA, size=(16, 16), order="rows")
    assert [path.read_bytes() for path in folder.iterdir()] == [b"old"]
