"""Every form of array and table gives the plain form's result, and is left unchanged."""

import numpy as np
import pytest
from support import assert_same

import partsort
from partsort.base.arrays import copy_columns

COUNT = 700
CAMERA = partsort.Camera((1, 2, 9), (0.1, 0.2, -1))


def plain_columns():
    rng = np.random.default_rng(0)
    small = {
        name: rng.integers(0, 3, COUNT)
        for name in ("mode", "pipeline_id", "material_id", "emitter_id")
    }
    floats = {
        name: rng.integers(0, 64, COUNT) / 64 for name in ("depth", "view_depth", "x", "y", "z")
    }
    return small | floats | {"id": rng.permutation(COUNT)}


def records(columns, order="=", **options):
    fields = [("pad", "u1")] + [(name, c.dtype.newbyteorder(order)) for name, c in columns.items()]
    table = np.zeros(COUNT, np.dtype(fields, **options))
    for name, column in columns.items():
        table[name] = column
    return table


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)


def memory_mapped(array, folder):
    path = folder / f"{len(list(folder.iterdir()))}.npy"
    np.save(path, array)
    return np.load(path, mmap_mode="r")


ARRAY_FORMS = {
    "strided": lambda a, _: np.repeat(a, 3)[::3],
    "reversed": lambda a, _: a[::-1].copy()[::-1],
    "unaligned and read-only": lambda a, _: unaligned(a),
    "big-endian": lambda a, _: a.astype(a.dtype.newbyteorder(">")),
    "memory-mapped": memory_mapped,
}
COLUMN_FORMS = ARRAY_FORMS | {
    "list": lambda a, _: a.tolist(),
    "objects": lambda a, _: a.astype(object),
    "narrow": lambda a, _: a.astype("f2" if a.dtype.kind == "f" else "u2"),
    "floats": lambda a, _: a.astype("f4"),
}


class ByNameOnly:
    def __init__(self, columns):
        self._columns = columns

    def __getitem__(self, name):
        return self._columns[name]


TABLE_FORMS = {
    "packed": records,
    "aligned": lambda c: records(c, align=True),
    "record array": lambda c: records(c).view(np.recarray),
    "by name only": ByNameOnly,
    "pandas": lambda c: pytest.importorskip("pandas").DataFrame(c, index=np.arange(COUNT)[::-1]),
    "polars": lambda c: pytest.importorskip("polars").DataFrame(c),
    "position": lambda c: (
        {n: v for n, v in c.items() if n not in "xyz"} | {"position": partsort.positions(c)}
    ),
}


def results(table):
    sorter = partsort.TransparentParticleSorter(0.01)
    return [
        partsort.pack_key(table),
        partsort.positions(table),
        CAMERA.depth(table),
        partsort.sort_particles(table),
        partsort.particle_keys(table, 0.1),
        sorter.sort(table, camera=CAMERA),
        sorter.active["id"],
        partsort.quarantine(table)[0]["view_depth"],
    ]


def check(table):
    for actual, expected in zip(results(table), results(plain_columns()), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize("form", COLUMN_FORMS)
def test_columns_of_any_form(form, tmp_path):
    plain = plain_columns()
    table = {name: COLUMN_FORMS[form](column, tmp_path) for name, column in plain.items()}
    check(table)
    for name, column in plain.items():
        assert_same(table[name], column)
        assert_same(partsort.radix_argsort(table[name]), np.argsort(column, kind="stable"))


@pytest.mark.parametrize("form", ARRAY_FORMS)
def test_structured_arrays_of_any_form(form, tmp_path):
    table = ARRAY_FORMS[form](records(plain_columns()), tmp_path)
    before = table.tobytes()
    check(table)
    assert table.tobytes() == before


@pytest.mark.parametrize("form", TABLE_FORMS)
def test_tables_of_any_kind(form):
    check(TABLE_FORMS[form](plain_columns()))


def test_a_data_frame_with_a_list_in_each_position_cell():
    frame = pytest.importorskip("pandas").DataFrame({"position": [(1, 2, 3), (4, 5, 6)]})
    assert partsort.positions(frame).tolist() == [[1, 2, 3], [4, 5, 6]]


def test_empty_tables_give_empty_results():
    for table in (records(plain_columns())[:0], {name: [] for name in plain_columns()}):
        assert [len(result) for result in results(table)] == [0] * 8
    assert partsort.radix_argsort([]).tolist() == []


def test_masked_arrays_are_refused():
    columns = plain_columns()
    for table in (
        np.ma.array(records(columns)),
        columns | {"depth": np.ma.array(columns["depth"])},
    ):
        with pytest.raises(TypeError, match="masked"):
            partsort.pack_key(table)
    for call in (partsort.radix_argsort, CAMERA.depth):
        with pytest.raises(TypeError, match="masked"):
            call(np.ma.zeros((3, 3)))


def test_too_many_rows_are_refused_before_any_allocation():
    table = np.broadcast_to(records(plain_columns(), ">")[:1], 2**32)
    for call in (
        partsort.pack_key,
        partsort.sort_particles,
        CAMERA.depth,
        lambda t: partsort.radix_argsort(t["x"]),
    ):
        with pytest.raises(ValueError, match="4,294,967,296 rows"):
            call(table)


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        ({"id": [1, 2], "view_depth": [1]}, ValueError, "'view_depth' has 1 rows.*'id' has 2"),
        ({"id": [1.0, 2.5], "view_depth": 1}, ValueError, "'id', row 1: 2.5 is not a whole number"),
        ({"id": [np.nan], "view_depth": 1}, ValueError, "'id', row 0: nan"),
        ({"id": np.float32([2**24 + 1]), "view_depth": 1}, ValueError, "'id', row 0.*rounded"),
        ({"id": [2**53 + 1, 1.0], "view_depth": 1}, ValueError, "'id', row 0.*rounded"),
        ({"id": [1, None], "view_depth": 1}, TypeError, "'id', row 1: None"),
        ({"id": [1], "view_depth": ["far"]}, TypeError, "'view_depth' must hold real numbers"),
        ({"id": [[1, 2]], "view_depth": 1}, ValueError, "'id' must be one-dimensional"),
        (np.zeros(3), TypeError, "named columns"),
        ([{"id": 1}], TypeError, "must be a table"),
        (None, TypeError, "must be a table"),
    ],
)
def test_a_bad_table_is_named(table, error, message):
    with pytest.raises(error, match=message):
        partsort.sort_particles(table)


def test_records_have_the_layout_of_the_c_structs():
    dtypes = (partsort.RENDER_ITEM, partsort.PARTICLE, partsort.BIRTH)
    assert [(d.itemsize, d.alignment) for d in dtypes] == [(24, 8), (12, 4), (24, 8)]


BIG = [2**60 + 1, 2**60, None]
NULLABLE = {
    "pandas": lambda values: pytest.importorskip("pandas").Series(values, dtype="Int64"),
    "polars": lambda values: pytest.importorskip("polars").Series(values),
    "arrow": lambda values: pytest.importorskip("pyarrow").chunked_array([values]),
    "list": lambda values: [np.nan if value is None else value for value in values],
}


@pytest.mark.parametrize("form", NULLABLE)
def test_a_null_never_rounds_the_integers_beside_it(form):
    with pytest.raises(ValueError, match=f"row 0: {BIG[0]} would be rounded"):
        partsort.radix_argsort(NULLABLE[form](BIG))
    assert partsort.radix_argsort(NULLABLE[form]([5, None, 4])).tolist() == [2, 0, 1]
    sorter = partsort.SteadySorter(0)
    sorter.sort({"id": [1, 2, 3], "view_depth": [2, 3, 1], "hash": NULLABLE[form](BIG)})
    assert sorter.active["hash"][:2].tolist() == [2**60, 2**60 + 1]


def test_an_ordered_categorical_is_not_sorted_by_its_values():
    pandas, pyarrow = map(pytest.importorskip, ["pandas", "pyarrow"])
    falling = pandas.Categorical([1, 2, 3], [3, 2, 1], ordered=True)
    for keys in (falling, pandas.Series(falling), pyarrow.array(falling)):
        with pytest.raises(ValueError, match="ordered categorical"):
            partsort.radix_argsort(keys)
    rising = pandas.Categorical([3, 1, 2], [1, 2, 3], ordered=True)
    assert partsort.radix_argsort(rising).tolist() == [1, 2, 0]


@pytest.mark.filterwarnings("ignore:Creating an ndarray from ragged")  # NumPy 1.23
def test_a_sorter_carries_any_column():
    table = {
        "id": [1, 2],
        "view_depth": [1, 2],
        "ragged": [[1], [2, 3]],
        "masked": np.ma.array([5, 6], mask=[True, False]),
        "text": np.array(["a", "bc"], "T" if np.__version__ >= "2" else object),
    }
    sorter = partsort.TransparentParticleSorter(None)
    sorter.sort(table)
    assert sorter.active.tolist() == [(2, 2, [2, 3], 6, "bc"), (1, 1, [1], None, "a")]


def test_a_torch_tensor_is_an_array():
    torch = pytest.importorskip("torch")
    points = np.random.default_rng(0).random((9, 3), "f4")
    for tensor in (torch.tensor(points), torch.tensor(points, requires_grad=True)):
        assert_same(CAMERA.depth(tensor), CAMERA.depth(points))
        assert_same(partsort.positions({"position": tensor}), points)
        assert_same(partsort.radix_argsort(tensor[:, 0]), points[:, 0].argsort())
        with pytest.raises(TypeError, match="named columns"):
            partsort.sort_particles(tensor)


@pytest.mark.parametrize(
    "ids", [[2**63 - 1, -(2**63), 0], [1, -1, 0], np.int32([2**31 - 1, -9, 0])]
)
def test_ids_order_as_signed_numbers(ids):
    table = {"id": ids, "view_depth": 1}
    assert partsort.sort_particles(table).tolist() == [1, 2, 0]
    assert partsort.SteadySorter(1).sort(table).tolist() == [1, 2, 0]
    assert partsort.particle_keys(table, 1).argsort().tolist() == [1, 2, 0]


@pytest.mark.parametrize("count", [0, 1, 700, 70_001])
def test_columns_are_copied_into_records_and_out(count, every_runtime):
    rng, kinds = np.random.default_rng(count), ["f4"] * 7 + ["u1", "f8", "i8", "?", ">f4", "f2"]
    records = np.zeros(count, [(f"c{i}", kind) for i, kind in enumerate(kinds)])
    columns = [*rng.normal(size=(count, 3)).astype("f4").T, *rng.normal(size=(count, 4)).T]
    columns += [rng.integers(0, 200, count).astype(kind)[::-1] for kind in kinds[7:]]
    copy_columns([(records[f"c{i}"], column) for i, column in enumerate(columns)])
    points = np.zeros((count, 4), "f4")
    copy_columns([(axis, records[f"c{i}"]) for i, axis in enumerate(points.T)])
    for i, (column, kind) in enumerate(zip(columns, kinds, strict=True)):
        assert_same(records[f"c{i}"], column.astype(kind))
    assert_same(points, np.transpose(columns[:4]).astype("f4"))
