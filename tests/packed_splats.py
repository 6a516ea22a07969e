"""Made-up splats, and writers of the compressed formats, which partsort only reads.

The writers work a splat at a time, from the formats' specifications, and share no code with the
readers.
"""

import gzip
import io
import json
import math
import struct
import zipfile

import numpy as np

XYZ, DC = ["x", "y", "z"], [f"f_dc_{i}" for i in range(3)]
SCALES, ROTATION = [f"scale_{i}" for i in range(3)], [f"rot_{i}" for i in range(4)]
C0 = 0.5 / math.sqrt(math.pi)


def rest_names(degree):
    return [f"f_rest_{i}" for i in range({0: 0, 1: 9, 2: 24, 3: 45, 4: 72}[degree])]


def made_up(count, degree):
    """The columns of a plain splat PLY."""
    rng = np.random.default_rng(count + degree)
    turns = rng.normal(size=(4, count))
    turns /= np.linalg.norm(turns, axis=0)
    ranges = dict.fromkeys(XYZ, (-3, 5)) | dict.fromkeys(DC, (-1.5, 1.5))
    ranges |= dict.fromkeys(rest_names(degree), (-0.9, 0.9)) | {"opacity": (-3, 3)}
    ranges |= dict.fromkeys(SCALES, (-5, -1))
    columns = {name: rng.uniform(*limits, count) for name, limits in ranges.items()}
    return columns | dict(zip(ROTATION, turns, strict=True))


def stacked(splats, names):
    return np.array([splats[name] for name in names], float).reshape(len(names), len(splats["x"])).T


def opacities(splats):
    return 1 / (1 + np.exp(-np.asarray(splats["opacity"], float)))


def _rest(splats):
    return stacked(splats, [name for name in splats if name.startswith("f_rest_")])


def _smallest_three(quaternion):
    """The place of the largest part, and the others from -1 to 1."""
    place = int(np.argmax(np.abs(quaternion)))
    return place, np.delete(quaternion, place) * math.copysign(2**0.5, quaternion[place])


def _word(values, widths):
    bits = (format(int(value), f"0{width}b") for value, width in zip(values, widths, strict=True))
    return int("".join(bits), 2)


def _levels(values, least, most, top):
    return np.rint((values - least) / np.where(most > least, most - least, 1) * top).astype(int)


def compressed_ply(splats, *, color_bounds=True, byte_order="<"):
    count, rest = len(splats["x"]), _rest(splats)
    groups = [stacked(splats, XYZ), stacked(splats, SCALES), 0.5 + C0 * stacked(splats, DC)]
    quaternions, alphas = stacked(splats, ROTATION), opacities(splats)
    chunks, vertices = b"", b""
    for start in range(0, count, 256):
        parts = [group[start : start + 256] for group in groups]
        bounds = [(part.min(axis=0), part.max(axis=0)) for part in parts]
        chunks += np.array(bounds[: 3 if color_bounds else 2], f"{byte_order}f4").tobytes()
        if not color_bounds:
            bounds[2] = 0, 1
        for row, (position, scale, color) in enumerate(zip(*parts, strict=True), start):
            place, three = _smallest_three(quaternions[row])
            vertices += struct.pack(
                f"{byte_order}4I",
                _word(_levels(position, *bounds[0], [2047, 1023, 2047]), (11, 10, 11)),
                _word([place, *_levels(three, -1, 1, 1023)], (2, 10, 10, 10)),
                _word(_levels(scale, *bounds[1], [2047, 1023, 2047]), (11, 10, 11)),
                _word([*_levels(color, *bounds[2], 255), round(alphas[row] * 255)], [8] * 4),
            )
    lines = ["ply", f"format binary_{'little' if byte_order == '<' else 'big'}_endian 1.0"]
    lines += ["comment made up", f"element chunk {math.ceil(count / 256)}"]
    for names in [XYZ, [f"scale_{axis}" for axis in XYZ], "rgb" if color_bounds else ""]:
        lines += [f"property float {end}_{name}" for end in ("min", "max") for name in names]
    lines.append(f"element vertex {count}")
    lines += [f"property uint packed_{name}" for name in ("position", "rotation", "scale", "color")]
    if rest.shape[1]:
        lines.append(f"element sh {count}")
        lines += [f"property uchar f_rest_{i}" for i in range(rest.shape[1])]
    harmonics = np.floor((rest / 8 + 0.5) * 256).clip(0, 255).astype("u1").tobytes()
    return "\n".join([*lines, "end_header\n"]).encode() + chunks + vertices + harmonics


def spz_streams(splats, version, fractional_bits=12):
    def as_bytes(values):
        return np.rint(values).clip(0, 255).astype("u1").tobytes()

    rotations = b""
    for w, *xyz in stacked(splats, ROTATION):
        if version == 2:
            rotations += as_bytes((np.array(xyz) * math.copysign(1, w) + 1) * 127.5)
        else:
            place, three = _smallest_three(np.array([*xyz, w]))
            fields = [512 * (part < 0) + round(abs(part) * 511) for part in three]
            rotations += struct.pack("<I", _word([place, *fields], (2, 10, 10, 10)))
    fixed = np.rint(stacked(splats, XYZ).ravel() * 2**fractional_bits)
    rest = _rest(splats)
    by_coefficient = rest.reshape(len(rest), 3, rest.shape[1] // 3).transpose(0, 2, 1)
    return [
        b"".join(int(value).to_bytes(3, "little", signed=True) for value in fixed),
        as_bytes(opacities(splats) * 255),
        as_bytes((stacked(splats, DC) * 0.15 + 0.5) * 255),
        as_bytes((stacked(splats, SCALES) + 10) * 16),
        rotations,
        as_bytes(by_coefficient * 128 + 128),
    ]


def spz(splats, version, *, flags=0, extensions=b"", fractional_bits=12, count=None, streams=None):
    """`count` and `streams` stand in for the true ones."""
    streams = streams or spz_streams(splats, version, fractional_bits)
    degree = math.isqrt(_rest(splats).shape[1] // 3 + 1) - 1
    count = len(splats["x"]) if count is None else count
    flags |= 2 if extensions else 0
    header = struct.pack("<4sIIBBB", b"NGSP", version, count, degree, fractional_bits, flags)
    if version < 4:
        return gzip.compress(b"".join([header, b"\0", *streams, extensions]), 1, mtime=0)
    import zstandard

    packed = [zstandard.compress(stream) for stream in streams if stream]
    sizes = [count * width for width in (9, 1, 3, 3, 4, len(rest_names(degree)))]
    table = [struct.pack("<QQ", len(data), size) for data, size in zip(packed, sizes, strict=False)]
    header += struct.pack("<BI12x", len(packed), 32 + len(extensions))
    return b"".join([header, extensions, *table, *packed])


def image(pixels, width, form="WEBP", **options):
    """Rows of up to four bytes, as an image of that width. The rest is filled with 255."""
    from PIL import Image

    rgba = np.full((max(math.ceil(len(pixels) / width), 1) * width, 4), 255, "u1")
    rgba[: len(pixels), : pixels.shape[1]] = pixels
    file, options = io.BytesIO(), {"lossless": True, "exact": True, "method": 0} | options
    Image.fromarray(rgba.reshape(-1, width, 4)).save(file, form, **options)
    return file.getvalue()


def sog(splats, version=2, form="WEBP"):
    """Its meta.json as a dict, and its images by name. Each splat has its own palette entry."""
    count, rest = len(splats["x"]), _rest(splats)
    positions = stacked(splats, XYZ)
    logs, least, most = np.sign(positions) * np.log1p(abs(positions)), [-2, -3, -1.5], [2, 1.9, 3]
    steps = _levels(logs, np.array(least), np.array(most), 65535)
    turns = map(_smallest_three, stacked(splats, ROTATION))
    rotations = np.array([[*_levels(three, -1, 1, 255), 252 + place] for place, three in turns])
    pixels = {"means_l": steps % 256, "means_u": steps // 256, "quats": rotations.reshape(-1, 4)}
    meta = {"means": {"mins": least, "maxs": most, "shape": [count, 3]}, "quats": {}}

    def quantized(attribute, values, least, most):
        if version == 1:
            meta[attribute] = {"mins": least, "maxs": most}
            return _levels(values, np.array(least), np.array(most), 255)
        # Falling, so that it cannot be taken for a range.
        meta[attribute] = {"codebook": np.linspace(np.max(most), np.min(least), 256).tolist()}
        return 255 - _levels(values, np.min(least), np.max(most), 255)

    pixels["scales"] = quantized("scales", stacked(splats, SCALES), [-5, -6, -5.5], [-1, 0, -0.5])
    colors = stacked(splats, [*DC, "opacity"])
    pixels["sh0"] = quantized("sh0", colors, [-2, -1.5, -1.8, -3], [2, 1.6, 1.5, 3])
    if version == 2:
        pixels["sh0"][:, 3] = np.rint(opacities(splats) * 255)
        meta |= {"version": 2, "count": count}
        del meta["means"]["shape"]
    images = {name: image(values, 20, form) for name, values in pixels.items()}
    if rest.size:
        entries = quantized("shN", rest[::-1], -1, 1).reshape(count, 3, -1).transpose(0, 2, 1)
        images["shN_centroids"] = image(entries.reshape(-1, 3), 64 * entries.shape[1], form)
        labels = np.arange(count)[::-1]
        images["shN_labels"] = image(np.column_stack([labels % 256, labels // 256]), 20, form)
        if version == 2:
            meta["shN"] |= {"count": count, "bands": math.isqrt(entries.shape[1] + 1) - 1}
    images = {f"{name}.{form.lower()}": data for name, data in images.items()}
    for name in images:
        meta[name.split(".")[0].split("_")[0]].setdefault("files", []).append(name)
    return meta, images


def sog_files(meta, images):
    return {"meta.json": json.dumps(meta).encode(), **images}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, contents in files.items():
            archive.writestr(zipfile.ZipInfo(name), contents, method)
    return data.getvalue()
