"""The JSON Schema of scene files, judged by a validator, and against the reader."""

import inspect
import json
import re
from pathlib import Path

import pytest
from support import DATA, ROOT

import partsort
from partsort import io
from partsort.emit.instances import INSTANCE
from partsort.io._scene_file import schema
from partsort.io._scene_file.reader import tomllib
from partsort.io.released_spellings import SPELLINGS

jsonschema = pytest.importorskip("jsonschema")
VALIDATOR = jsonschema.Draft7Validator(schema.json_schema())
GOOD = "fps = 24\n[[effect]]\nrate = 9\nlifetime = 1\n"


def keys_of(kind):
    return {name.removesuffix("_us") for name in inspect.signature(kind).parameters}


def test_each_argument_has_a_key():
    of_schedule = {"interpolation", "bursts", "loop", "per_unit"}
    assert schema.EFFECT.keys() == keys_of(partsort.Effect) | of_schedule | {"name"}
    assert schema.SORT.keys() == keys_of(partsort.Order) - {"kind"} | {"order", *SPELLINGS}
    assert schema.INSTANCE.keys() == {name.removesuffix("_us") for name in INSTANCE.names}
    for kind in (partsort.Look, partsort.Turbulence, partsort.Orbit, partsort.Bounce):
        assert getattr(schema, kind.__name__.upper()).keys() == keys_of(kind)


def test_every_scene_of_the_gallery_the_manual_and_past_releases_is_valid():
    VALIDATOR.check_schema(VALIDATOR.schema)
    paths = [*Path(partsort.__file__).parent.glob("scenes/*.toml"), *DATA.rglob("*.toml")]
    texts = [path.read_text("utf-8") for path in paths]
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
