"""A mistake in a scene file gets one short line, in the file's own keys and units."""

from pathlib import Path

import pytest

from partsort import io


def read(folder, lines, top=""):
    (folder / "a.toml").write_text(f"fps = 24\n{top}\n[[effect]]\nlifetime = 1\n{lines}")
    return io.read_scene("a.toml")


def chain(names):
    return "".join(
        f'[[effect]]\nname = "e{i}"\nparent = "e{i - 1}"\nrate = 1\nlifetime = 1\n' for i in names
    )


MISTAKES = {
    "rate = 1\ngravity = 9": "unknown key 'gravity'; did you mean 'acceleration'?",
    "rate = 1\nspread = 9": "did you mean 'cone_deg' or 'velocity_spread'?",
    "rate = 1\nradius = 9": "did you mean 'size' or 'origin_radius'?",
    "rate = 1\nshape.radius = 9": "did you mean 'disc' or 'sphere'?",
    "rate = 1\nspin = 9": "did you mean 'spin_deg'?",
    f"rate = 1\n{'q' * 999} = 9": "lists the keys",
    "rate = 1\nsize = [0.1, 0.3]": "give size = 1 and size_scale = [0.1, 0.3]",
    "bursts = [[2, 5], [0.5, 5]]": "bursts[1] is 0.5 s, but times must rise: the one before is 2 s",
    "bursts = [[-0.5, 5]]": "at least 0 seconds, not -0.5",
    "bursts = [[2, 5]]\nloop = 2": "at 2 s, which is not before loop = 2",
    "rate = [[1, 5], [1, 6]]": "rate[1] is 1 s, but times must rise",
    "rate = [[2.5, 5]]\nloop = 2": "rate[0] is 2.5 s, past loop = 2",
    "rate = -1": ": rate must be from 0",
    "rate = 1\nloop = 1e30": "loop must be under 9.2e12 seconds",
    "rate = 1\norigin = { times = [2, 1], positions = [] }": "1 s is not after the time before",
    "rate = 1\nturbulence = { amplitude = 1, wavelength = 1, ramp = -1 }": "0 seconds, not -1",
    f"rate = 1\ndrag = {'9' * 400}": "drag is too large",
    f"rate = {'9' * 400}": "not a number of about 400 digits",
    f"rate = 1\nvelocity = {list(range(999))}": "velocity must be 3 numbers",
    f'rate = 1\nname = "e0"\n{chain(range(1, 2000))}': "(e8): parent: a family has at most 8",
    f'rate = 1\nname = "e0"\n{chain(range(1999, 0, -1))}': "(e1999): parent: a family has",
    f'rate = 1\nparent = "e1"\n{chain([1])}[[effect]]\nname = "e0"': "toml: [[effect]] 3 (e0): the",
}


@pytest.mark.parametrize("lines", MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_gets_one_short_line(folder, lines):
    with pytest.raises(ValueError, match=r"^a.toml: \[\[effect\]\] [^\n]{9,160}$") as caught:
        read(folder, lines)
    assert MISTAKES[lines] in str(caught.value)
    assert "_us" not in str(caught.value)


def test_a_warning_names_its_effect(folder):
    with pytest.warns(UserWarning, match=r"^a.toml: \[\[effect\]\] 1 \(mist\): wind does nothing"):
        read(folder, 'rate = 1\nname = "mist"\nwind = [1, 0, 0]')


@pytest.mark.parametrize(("given", "up"), [("", (0, 0, 1)), (", up = [1, 0, 0]", (1, 0, 0))])
def test_a_z_up_scenes_camera_has_z_up_unless_it_says(folder, given, up):
    top = f'up_axis = "z"\ncamera = {{ eye = [0, -5, 1], target = [0, 0, 1]{given} }}'
    assert read(folder, "rate = 1", top).camera_at(1).up == up


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("repeat = [1, 2]", r"repeat \(in seconds\) must be a number, not \[1, 2\]"),
        ("look = { stretch = [1] }", r"stretch \(in seconds\) must be a number, not \[1\]"),
        ("origin = { times = [0], positions = [[0, 0, 0]], teleports = 0 }", "teleports must be"),
        ("[sort]\ncrossfade = 0", "crossfade must be"),
    ],
)
def test_a_value_of_the_wrong_form_is_shown_as_it_was_written(folder, line, words):
    Path("a.toml").write_text(f"fps = 24\n[[effect]]\nrate = 9\nlifetime = 1\n{line}")
    with pytest.raises(ValueError, match=words):
        io.read_scene("a.toml")
