"""A right emitter, sorter and key packer, written as in C. `mutants` plants faults in this text.

Each is a function that makes a new engine, so that a mutant is one changed function.
"""

import math
from math import inf, isfinite, isinf, isnan  # noqa: F401
from struct import pack, unpack
from types import SimpleNamespace


def _integer(bits, is_signed):
    half = 2 ** (bits - 1) * is_signed
    return lambda value: (int(value) + half) % 2**bits - half


u8, u16, u32, u64 = (_integer(bits, False) for bits in (8, 16, 32, 64))
i16, i32, i64, i128 = (_integer(bits, True) for bits in (16, 32, 64, 128))
f64 = float


def _rounding(rule):
    """C converts what is not finite without complaint, so only a check refuses it."""
    return lambda value: rule(value) if isfinite(value) else 0


floor, ceil, trunc, half_even = map(_rounding, (math.floor, math.ceil, math.trunc, round))


def f32(value):
    return unpack("f", pack("f", value))[0]


def f16(value):
    return unpack("e", pack("e", max(min(value, 65504), -65504)))[0]


def half_up(value):
    return floor(value) + (value - floor(value) >= 0.5)


def emitter(rate):
    clock_us = born = 0

    def due_by(end_us):
        return i64(i128(i64(end_us) * u32(rate)) // 1000000)

    def skip_to(end_us):
        nonlocal clock_us, born
        clock_us = i64(end_us)
        born = i64(due_by(end_us))

    def step(end_us):
        nonlocal clock_us, born
        if end_us < clock_us:
            raise ValueError("back in time")
        due = due_by(end_us)
        if due - born > 1000:
            raise ValueError("past the budget")
        births = []
        for place in range(0, u16(due - born)):
            number = i64(born + place + 1)
            scaled = i128(number * 1000000)
            time_us = f64(scaled // rate) + f64(scaled % rate) / rate
            age_us = f64(i128(end_us * rate) - scaled) / f64(rate)
            births.append((number, f64(time_us), f64(age_us)))
        clock_us = i64(end_us)
        born = i64(due)
        return births

    return SimpleNamespace(step=step, skip_to=skip_to)


def sorter(depth_step):
    last_order = []

    def check(rows):
        for row in range(0, len(rows)):
            if isnan(rows[row][1]):
                raise ValueError("not a number")
            if rows[row][1] == inf or rows[row][1] == -inf:
                raise ValueError("infinite")
        identities = sorted(u32(row[2]) for row in rows)
        for place in range(1, len(rows)):
            if identities[place] == identities[place - 1]:
                raise ValueError("a repeat")

    def key_of(row):
        bucket = i32(half_even(f32(f32(row[1]) / f32(depth_step))))
        return u64(u32(2147483647 - bucket) << 32 | u32(row[2]))

    def insertion_sort(keys, order):
        for start in range(1, len(order)):
            for place in range(start, 0, -1):
                if keys[order[place - 1]] <= keys[order[place]]:
                    break
                order[place - 1 : place + 1] = order[place], order[place - 1]
        return order

    def radix_sort(keys, order):
        for shift in range(0, 64, 8):
            bins = [[] for _ in range(256)]
            for row in order:
                bins[u64(keys[row]) >> shift & 255].append(u16(row))
            order = [row for rows in bins for row in rows]
        return order

    def sort(particles):
        nonlocal last_order
        rows = particles.tolist()
        check(rows)
        method = insertion_sort if len(rows) < 48 else radix_sort
        order = method(list(map(key_of, rows)), list(range(len(rows))))
        last_order = order
        return order

    return SimpleNamespace(sort=sort, last_order=lambda: last_order)


def packer():
    def key_of(pipeline, material, _mesh, mode, depth):
        if u32(pipeline) > 255 or u32(material) > 255:
            raise ValueError("an id is too large")
        if u32(mode) > 2:
            raise ValueError("no such mode")
        if isnan(depth):
            raise ValueError("not a number")
        level = u16(half_up(f64(min(max(f64(depth), 0), 1) * 16383)))
        if mode == 2:
            level = 16383 - level
        return u32(mode << 30 | u8(pipeline) << 22 | u8(material) << 14 | level & 16383)

    def pack_all(items):
        rows = items.tolist()
        return [key_of(*rows[row]) for row in range(0, len(rows))]

    return pack_all
