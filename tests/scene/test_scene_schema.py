"""The JSON Schema of scene files, judged by a validator, and against the reader."""

import json
import re
from pathlib import Path

import pytest
from support import DATA, ROOT

import partsort
from partsort import io
from partsort.emit.instances import INSTANCE
from partsort.scene.toml import schema
from partsort.scene.toml.reader import tomllib

jsonschema = pytest.importorskip("jsonschema")
VALIDATOR = jsonschema.Draft7Validator(schema.json_schema())
GOOD = "fps = 24\n[[effect]]\nrate = 9\nlifetime = 1\n"


def test_each_field_of_an_instance_has_a_key():
    assert schema.INSTANCE.keys() == {name.removesuffix("_us") for name in INSTANCE.names}


def test_every_scene_of_the_gallery_the_manual_and_past_releases_is_valid():
    VALIDATOR.check_schema(VALIDATOR.schema)
    paths = [*Path(partsort.__file__).parent.glob("scenes/*.toml"), *DATA.rglob("*.toml")]
    texts = [path.read_text("utf-8") for path in paths if ".cache." not in path.name]
    for page in ROOT.glob("docs/**/*.md"):
        texts += re.findall(r"(?ms)^```toml.*?\n(.*?)^```", page.read_text("utf-8"))
    assert len(texts) > 15
    for text in texts:
        VALIDATOR.validate(tomllib.loads(text))


@pytest.mark.parametrize(
    "text",
    [
        GOOD.replace("fps = 24", ""),
        GOOD.replace("lifetime = 1", "lifetime = 0"),
        GOOD + "gravity = [0, -9, 0]",
        GOOD + "velocity = [0, 1]",
        GOOD + "size = [1, 2]",
        GOOD + "opacity = [[0, 2]]",
        GOOD + "space = 'screen'",
        GOOD + "look = { glow = 1 }",
        GOOD + "bounce = { point = [0, 0, 0] }",
        GOOD + "[sort]\norder = 'best'",
        GOOD + "[sort]\norder = 'crossfade'\ndepth_step = 1\nband = 0",
        GOOD + "bounce = { point = [0, 0, 0], normal = [0, 1, 0], most = 99 }",
        GOOD + "direction = [0, 0, 0]",
        GOOD + "[[instance]]\nstart_us = 1",
    ],
)
def test_it_refuses_the_slips_that_the_reader_does(folder, text):
    assert VALIDATOR.is_valid(tomllib.loads(GOOD))
    assert not VALIDATOR.is_valid(tomllib.loads(text))
    Path("a.toml").write_text(text)
    with pytest.raises(ValueError, match="a.toml"):
        io.read_scene("a.toml")


def test_a_new_scene_can_name_the_schema_beside_it(command):
    assert command("new smoke --schema -o shots/a.toml")[0] == command("new --schema")[0] == 0
    assert Path("shots/a.toml").read_text().startswith("#:schema ./scene.schema.json\n")
    for path in ("shots/scene.schema.json", "scene.schema.json"):
        assert json.loads(Path(path).read_text()) == VALIDATOR.schema
    assert io.read_scene("shots/a.toml").effects


#: Where each table's keys go, beside those that make any of them sound.
TABLES = {
    "fps = 24\n[[effect]]\nrate = 1e6\nlifetime = 1\nshape = {{ disc = 1 }}\n"
    "look = {{ normal = [0, 1, 0] }}\n{}": schema.EFFECT,
    GOOD + "[effect.turbulence]\namplitude = 1\nwavelength = 1\n{}": partsort.Turbulence,
    GOOD + "[effect.orbit]\nspeed_deg = 1\n{}": partsort.Orbit,
    GOOD + "[effect.bounce]\npoint = [0, 0, 0]\nnormal = [0, 1, 0]\n{}": partsort.Bounce,
    GOOD + "[effect.look]\ntexture = 'a.png'\nsheet = [16, 16]\n{}": partsort.Look,
    GOOD + "[camera]\neye = [0, 0, 0]\nforward = [0, 0, 1]\n{}": partsort.Camera,
    GOOD + "[[instance]]\nstart = -9\n{}": schema.INSTANCE,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("template", TABLES, ids=range(len(TABLES)))
def test_it_has_the_bounds_of_the_reader_for_every_number(folder, template):
    pytest.importorskip("PIL.Image").new("L", (16, 16)).save("a.png")
    keys = TABLES[template]
    keys = keys if isinstance(keys, dict) else schema.keys_of(keys)
    for key in keys.keys() - {"name", "parent", "per_unit"}:  # any name will do; the rest need more
        for number in (-1, 0, 0.5, 1, 2, 99, 180, 181):
            text = re.sub(rf"(?m)^{key} = .*$", "", template).format(f"{key} = {number}")
            Path("a.toml").write_text(text)
            try:
                is_read = bool(io.read_scene("a.toml"))
            except ValueError:
                is_read = False
            assert VALIDATOR.is_valid(tomllib.loads(text)) == is_read, (key, number)
