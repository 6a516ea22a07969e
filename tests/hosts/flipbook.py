"""A looping sheet from the command, played in LÖVE over a colour, with bilinear filtering."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import partsort
from partsort import io, viz

COLUMNS, ROWS, SIDE = 6, 4, 96
BACKGROUND = (0.2, 0.4, 0.6)
SCENE = """
fps = 24
camera = { eye = [0, 1.3, 5], target = [0, 1.3, 0] }
[[effect]]
rate = 12
lifetime = 1.5
repeat = 1
velocity = [0, 1.4, 0]
velocity_spread = 0.25
origin = [0, 0.4, 0]
size = [[0, 0.7], [1, 1.6]]
spin_deg = [-60, 60]
color = [0.35, 0.33, 0.32]
opacity = [[0, 0], [0.3, 0.8], [1, 0]]
look = { texture = "smoke", play = "random" }
[[effect]]
rate = 24
lifetime = 0.7
repeat = 1
velocity = [0, 1.2, 0]
velocity_spread = 0.4
size = 1.2
color = [1, 0.45, 0.1]
opacity = [[0, 0], [0.2, 0.7], [1, 0]]
look = { texture = "flame", play = 16, additive = [[0, 1], [1, 0.5]] }
[[effect]]
rate = 10
lifetime = 0.9
repeat = 1
velocity = [0, 2, 0]
velocity_spread = 1
size = 0.25
color = [1, 0.8, 0.4]
opacity = [[0, 1], [1, 0]]
look = { texture = "spark", stretch = 0.1, additive = 1 }
"""
#: It plays one frame more than the sheet has, as drawn and then three times as large.
GAME = """
function love.errorhandler(message) print(message) os.exit(1) end
function love.load(arguments)
  local folder, g = arguments[1], love.graphics
  local columns, rows, side, red, green, blue = %d, %d, %d, %g, %g, %g
  local sheet = g.newImage("sheet.png")
  sheet:setFilter("linear", "linear")
  for _, zoom in ipairs({1, 3}) do
    local canvas = g.newCanvas(side * zoom, side * zoom)
    for frame = 0, columns * rows do
      local cell = frame %% (columns * rows)
      local left, top = cell %% columns * side, math.floor(cell / columns) * side
      g.setCanvas(canvas)
      g.clear(red, green, blue, 1)
      g.setBlendMode("alpha", "premultiplied")
      g.draw(sheet, g.newQuad(left, top, side, side, sheet:getDimensions()), 0, 0, 0, zoom)
      g.setCanvas()
      local file = assert(io.open(folder .. "/" .. zoom .. "." .. frame .. ".rgba", "wb"))
      file:write(canvas:newImageData():getString())
      file:close()
    end
  end
  love.event.quit()
end
"""


@pytest.fixture
def play(folder, command):
    """From a scene's text to the engine's frames at zooms of 1 and 3."""

    def run(scene, is_gamma_correct=False):
        Path("fire.toml").write_text(scene)
        flags = f"--sheet {COLUMNS} {ROWS} --size {SIDE} {SIDE} --premultiplied --order exact"
        code, _, error = command(f"render fire.toml -o sheet.png {flags}")
        assert code == 0, error
        Path("main.lua").write_text(GAME % (COLUMNS, ROWS, SIDE, *BACKGROUND))
        settings = f"t.modules.audio, t.gammacorrect = false, {str(is_gamma_correct).lower()}"
        Path("conf.lua").write_text(f"function love.conf(t) {settings} end")
        subprocess.run(["love", folder, folder], check=True, timeout=120)
        return frames_at(1), frames_at(3)

    return run


def frames_at(zoom):
    frames = [np.fromfile(f"{zoom}.{frame}.rgba", "u1") for frame in range(COLUMNS * ROWS + 1)]
    return np.reshape(frames, (-1, SIDE * zoom, SIDE * zoom, 4))[..., :3].astype(float)


@pytest.mark.parametrize("display", ["srgb", "raw"])
def test_the_engine_shows_what_render_does_and_has_no_seam(play, capsys, display):
    frames, _ = play(f'display = "{display}"{SCENE}', is_gamma_correct=display == "srgb")
    scene, expected = io.read_scene("fire.toml"), []
    looks = {effect.emitter_id: effect.look for effect in scene.effects}
    for frame in range(240, 240 + len(frames)):  # a later repeat, and the first frame of the next
        live, camera = scene.at(frame), scene.camera_at(frame)
        order = partsort.sort_particles(live, camera=camera)
        options = {
            "size": (SIDE, SIDE),
            "background": BACKGROUND,
            "look": looks,
            "display": display,
        }
        expected.append(np.asarray(viz.render(live, camera, order=order, **options)))
    error = np.abs(frames - expected).max()
    *steps, seam = np.abs(np.diff(frames, axis=0)).mean(axis=(1, 2, 3))
    with capsys.disabled():
        print(f" error {error:g}, steps {min(steps):.2f} to {max(steps):.2f}, seam {seam:.2f} ")
    assert error <= 2  # levels: the sheet's colour, its alpha and the engine's blend each round
    assert 0.1 < min(steps) / 2 < seam <= max(steps)


@pytest.mark.parametrize("distance", [5, 0.9], ids=["whole", "cut by its cells"])
def test_no_cell_bleeds_into_another(play, distance):
    _, frames = play(SCENE.replace("eye = [0, 1.3, 5]", f"eye = [0, 1.3, {distance}]"))
    with Image.open("sheet.png") as image:
        cells = [
            cell for row in np.split(np.asarray(image), ROWS) for cell in np.split(row, COLUMNS, 1)
        ]
    behind = 255 * np.array(BACKGROUND)
    for frame, cell in zip(frames, cells, strict=False):
        # Each channel is enlarged from this cell alone.
        channels = map(Image.fromarray, np.moveaxis(cell, 2, 0).astype("f4"))
        alone = np.dstack([each.resize(frame.shape[:2], Image.BILINEAR) for each in channels])
        expected = np.minimum(alone[..., :3] + behind * (1 - alone[..., 3:] / 255), 255)
        assert np.abs(frame - expected).max() <= 3  # the engine's filter has 8 bits
    assert (frames[:, [0, -1]] == behind).all()
    assert (frames[:, :, [0, -1]] == behind).all()
    assert (np.abs(frames[:, -5] - behind).max() > 50) == (distance < 1)
