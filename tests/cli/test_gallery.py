"""The scenes that ship in the package, and the command that copies them."""

import re
from pathlib import Path

import numpy as np
import pytest

from partsort import io
from partsort.cli import gallery, main

NAMES = [
    "bolt",
    "campfire",
    "explosion",
    "fireworks",
    "footsteps",
    "leaves",
    "portal",
    "rain",
    "smoke",
    "sparks",
]


def test_with_no_name_each_scene_is_listed_with_a_sentence(capsys):
    assert main(["new"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines] == gallery.names() == NAMES
    assert all(re.fullmatch(r"\w+ +[A-Z].{12,}\.", line) for line in lines)


@pytest.mark.parametrize("name", NAMES)
def test_a_scene_is_copied_and_draws_with_no_warning(name, folder, capsys):
    pillow = pytest.importorskip("PIL.Image")
    assert main(["new", name]) == 0
    assert main(f"render {name}.toml --frames 12 --size 96 72 -o a.png".split()) == 0
    assert not capsys.readouterr().err
    with pillow.open("a.png") as picture:
        assert np.ptp(np.asarray(picture)) > 60
    scene = io.read_scene(f"{name}.toml")
    assert scene.display == "srgb"
    assert all(effect.look for effect in scene.effects)


@pytest.mark.parametrize("name", NAMES)
def test_deleting_a_layer_changes_no_other(name, folder):
    main(["new", name])
    top, *layers = Path(f"{name}.toml").read_text("utf-8").split("[[effect]]")
    assert all(re.search(r"(?m)^emitter_id = ", layer) for layer in layers)
    if len(layers) == 1 or "parent" in "".join(layers):
        return
    Path("less.toml").write_text("[[effect]]".join([top, *layers[1:]]), "utf-8")
    whole, less = (io.read_scene(path).at(12) for path in (f"{name}.toml", "less.toml"))
    kept = whole[np.isin(whole["emitter_id"], less["emitter_id"])]
    assert len(less)
    assert kept[["x", "y", "z", "size"]].tolist() == less[["x", "y", "z", "size"]].tolist()


def test_a_copy_overwrites_nothing(folder, capsys):
    assert main(["new", "Smoke", "-o", "mine/a.toml"]) == 0
    before = Path("mine/a.toml").read_bytes()
    for words, message in (
        ("new rain -o mine/a.toml", "exists already"),
        ("new rain -o rain.png", "is a .toml file"),
        ("new -o b.toml", "say which scene"),
    ):
        assert main(words.split()) == 2
        assert message in capsys.readouterr().err
    assert Path("mine/a.toml").read_bytes() == before
