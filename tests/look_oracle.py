"""Looks by their definition: a ray through each pixel meets each quad, in float64.

It has no mipmaps and no soft edges, so it suits textures that are magnified and clear at the edge.
Small or hard ones need several `samples` a pixel.
"""

import numpy as np

import partsort
from partsort import viz

SIZE = (61, 47)
BACKGROUND = (0.2, 0.4, 0.1)


def unit(vector):
    return np.asarray(vector, float) / np.linalg.norm(vector)


def decoded(srgb):
    srgb = np.asarray(srgb, float)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def encoded(linear):
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _screen_axes(camera):
    right = unit(np.cross(camera.forward, camera.up))
    return right, np.cross(right, camera.forward)


def _rays(camera, width, height):
    """Where each pixel's ray starts, and its direction."""
    right, up = _screen_axes(camera)
    x = (np.arange(width) + 0.5 - width / 2) / height + camera.shift[0]
    y = (height / 2 - 0.5 - np.arange(height)) / height + camera.shift[1]
    offsets = x[None, :, None] * right + y[:, None, None] * up
    if camera.ortho_height:
        return camera.eye + offsets * camera.ortho_height, camera.forward + 0 * offsets
    reach = 2 * np.tan(np.radians(camera.fov_y_deg) / 2)
    return camera.eye + 0 * offsets, camera.forward + offsets * reach


def turned(vector, quaternion):
    """By Rodrigues' formula."""
    sine = np.linalg.norm(quaternion[:3])
    axis, angle = quaternion[:3] / (sine or 1), 2 * np.arctan2(sine, quaternion[3])
    along = axis * (axis @ vector)
    return along + (vector - along) * np.cos(angle) + np.cross(axis, vector) * np.sin(angle)


def _quad(row, look, camera):
    """Its centre, and the vectors from its left to its right and from its bottom to its top."""
    centre = np.array([row["x"], row["y"], row["z"]], float)
    width, height = row["size"], row["size"] * look.aspect
    facing, top = np.negative(camera.forward), _screen_axes(camera)[1]
    if look.normal:
        facing = unit(look.normal)
        wanted = np.array([0, 0, -1] if facing[0] == facing[2] == 0 else [0, 1, 0])
        top = unit(wanted - facing * (wanted @ facing))
        if "orient_w" in row:
            turn = unit([row[f"orient_{part}"] for part in "xyzw"])
            facing, top = turned(facing, turn), turned(top, turn)
    angle = np.radians(row.get("rotation_deg", 0))
    top = top * np.cos(angle) + np.cross(facing, top) * np.sin(angle)
    travel = np.zeros(3)
    if look.stretch_us:
        velocity = np.array([row["vx"], row["vy"], row["vz"]], float)
        travel = velocity * min(look.stretch_us, row.get("age_us", np.inf)) / 1e6
        ray = facing if camera.ortho_height else centre - camera.eye
        on_screen = velocity - ray * (velocity @ facing) / (ray @ facing)
        if on_screen.any():
            top = unit(on_screen)
    return centre - travel / 2, np.cross(top, facing) * width, top * height + travel


def _life(row):
    return np.clip(row["age_us"] / row["lifetime_us"], 0, 1)


def _cell(row, look, is_srgb):
    """The premultiplied texels that the row shows now."""
    texels = look.texture / 255
    texels[..., :3] = (decoded(texels[..., :3]) if is_srgb else texels[..., :3]) * texels[..., 3:]
    columns, rows = look.sheet
    cells = [cell for line in np.split(texels, rows) for cell in np.split(line, columns, axis=1)]
    if len(cells) == 1:
        return cells[0]
    if look.play == "life":
        place = _life(row) * (len(cells) - 1)
    else:
        place = int(
            len(cells) * (row["variant"] if "variant" in row else partsort.id_random(row["id"]))
        )
        place += 0 if look.play == "random" else look.play * row["age_us"] / 1e6
    whole, share = divmod(place, 1)
    return cells[int(whole) % len(cells)] * (1 - share) + cells[int(whole + 1) % len(cells)] * share


def _bilinear(texels, across, down):
    def tents(share, count):
        place = np.clip(share * count - 0.5, 0, count - 1)
        return np.maximum(1 - np.abs(place[:, None] - np.arange(count)), 0)

    rows, columns = tents(down, texels.shape[0]), tents(across, texels.shape[1])
    return np.einsum("pxc,px->pc", np.tensordot(rows, texels, 1), columns)


def picture(
    table, camera, look, *, size=SIZE, background=BACKGROUND, display="raw", draws=None, samples=1
):
    """(height, width, 3) levels, unrounded. `table` is a dict, and each texture an array."""
    columns = dict(
        zip(table, np.broadcast_arrays(*map(np.atleast_1d, table.values())), strict=True)
    )
    is_srgb = display == "srgb"
    starts, directions = _rays(camera, size[0] * samples, size[1] * samples)
    pixels = np.zeros_like(starts) + (decoded(background) if is_srgb else background)
    if draws is None:
        draws = [(index, 0, 1) for index in range(len(columns["x"]))]
    for index, start, end in draws:
        row = {name: column[index] for name, column in columns.items()}
        own = look[row["emitter_id"]] if isinstance(look, dict) else look
        centre, right, top = _quad(row, own, camera)
        facing = np.cross(right, top)
        with np.errstate(all="ignore"):
            distance = (centre - starts) @ facing / (directions @ facing)
            hits = starts + directions * distance[..., None] - centre
            parts = hits @ np.linalg.pinv([right, top])
            across, down = 0.5 + parts[..., 0], 0.5 - parts[..., 1]
        inside = (distance > 0) & (np.abs(across - 0.5) < 0.5) & (np.abs(down - 0.5) < 0.5)
        texels = _bilinear(_cell(row, own, is_srgb), across[inside], down[inside])
        color = np.array([row[name] for name in ("red", "green", "blue")])
        if color.dtype.kind != "f":
            color = decoded(color / 255) if is_srgb else color / 255
        c = color * texels[:, :3] / np.maximum(texels[:, 3:], 1e-300)
        a = row["alpha"] * texels[:, 3:]
        additive = own.additive
        cover = 1 - (
            np.interp(_life(row), *np.transpose(additive)) if np.ndim(additive) else additive
        )
        a2 = a * (end - start) / (1 - cover * a * start)
        pixels[inside] = c * a2 + pixels[inside] * (1 - cover * a2)
    pixels = pixels.reshape(size[1], samples, size[0], samples, 3).mean(axis=(1, 3))
    return 255 * (encoded(pixels) if is_srgb else np.clip(pixels, 0, 1))


def rendered(table, camera, look, **options):
    """What partsort draws, with the defaults of `picture`."""
    options = {"size": SIZE, "background": BACKGROUND, "display": "raw"} | options
    return np.asarray(viz.render(table, camera, look=look, **options), float)


def patchwork(seed=0, sheet=(1, 1), cell=(5, 4)):
    """Random cells. Their outer texels are clear, but have colours that must not show."""
    (columns, rows), (width, height) = sheet, cell
    texels = np.random.default_rng(seed).integers(0, 256, (rows, height, columns, width, 4), "u1")
    texels[:, [0, -1], :, :, 3] = texels[:, :, :, [0, -1], 3] = 0
    return texels.reshape(rows * height, columns * width, 4)


def cloud(seed=0, count=12):
    """Sprites about the origin, with every column that a look reads."""
    rng = np.random.default_rng(seed)
    ranges = dict.fromkeys(("x", "y", "z"), (-1, 1)) | dict.fromkeys(("vx", "vy", "vz"), (-9, 9))
    ranges |= dict.fromkeys(("red", "green", "blue", "alpha"), (0.3, 1))
    ranges |= {"size": (1.6, 2.4), "rotation_deg": (-400, 400), "variant": (0, 1)}
    ranges |= {"age_us": (0, 1e6), "lifetime_us": (1e6, 2e6)}
    table = {name: rng.uniform(*ends, count).astype("f4") for name, ends in ranges.items()}
    return table | {"id": rng.permutation(count) + 7, "emitter_id": np.arange(count) % 3}


def without(table, *names):
    return {name: column for name, column in table.items() if name not in names}
