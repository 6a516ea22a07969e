"""Numbers are written as text by C, which must give what Python's repr gives."""

import logging

import numpy as np
import pytest
from support import assert_same

from partsort import _core, io

pytestmark = pytest.mark.kernel


def check(values):
    for precision in (0, 9, 17) if values.dtype.kind == "f" else (0,):
        text = _core.number_lines(len(values), ((values, precision),), b",", False).decode()
        show = f"%.{precision}g".__mod__ if precision else repr
        assert text.split("\n") == [*map(show, values.tolist()), ""]


def test_floats_of_any_bits():
    check(np.frombuffer(np.random.default_rng(0).bytes(8 * 20_000), "f8"))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_floats_of_everyday_sizes(dtype):
    rng = np.random.default_rng(1)
    with np.errstate(over="ignore"):
        values = (rng.normal(size=100_000) * 10 ** rng.uniform(-12, 17, 100_000)).astype(dtype)
    check(values.astype("f8"))


def test_short_decimals_powers_of_two_and_their_neighbours():
    short = [float(f"{digits}e{power}") for digits in range(1, 130) for power in range(-14, 19)]
    values = np.array([*short, *(2.0**power for power in range(-60, 60)), 0, np.inf, np.nan])
    for near in (values, np.nextafter(values, 0), np.nextafter(values, np.inf)):
        check(np.r_[near, -near])


def test_floats_halfway_between_two_shortest_decimals():
    odd = 2 * np.random.default_rng(2).integers(2**50, 2**52, 5000) + 1
    for shift in range(1, 8):
        check(odd / 2**shift)


def test_integers():
    powers = [10**power + step for power in range(19) for step in (-1, 0)]
    check(np.array([*powers, *(-power for power in powers), -(2**63), 2**63 - 1], "i8"))
    check(np.array([*powers, 10**19, 2**64 - 1], "u8"))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xyz"])
def test_a_long_table_of_every_type_comes_back_exactly(suffix, tmp_path):
    rng = np.random.default_rng(3)
    table = {axis: rng.normal(size=30_000).astype("f4") for axis in "xyz"}
    for dtype in ("?", "i1", "u2", "i8", "f2", ">f8"):
        table[f"value_{len(table)}"] = rng.uniform(0, 100, 30_000).astype(dtype)
    io.write_points(tmp_path / f"a{suffix}", table)
    back = io.read_points(tmp_path / f"a{suffix}")
    for name, column in table.items():
        assert_same(back[name], column.astype(back[name].dtype))


def test_one_late_row_that_would_be_read_as_another_value_is_noticed(tmp_path, caplog):
    table = {axis: np.arange(5000) for axis in "xyz"}
    table["y"][4000] = 2**53 + 1
    with caplog.at_level(logging.WARNING):
        io.write_points(tmp_path / "a.csv", table)
    assert "read as other values: y" in caplog.text
