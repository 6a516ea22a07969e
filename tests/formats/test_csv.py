import csv

import numpy as np
import pytest
from support import assert_same, assert_same_table

from partsort import io

CLEAN = {"id": [7, 8], "x": [1.5, 4], "y": [2, -5.25], "z": [3, 6]}


def read(folder, text):
    (folder / "a.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return io.read_points("a.csv")


@pytest.mark.parametrize(
    "text",
    [
        "id,P.x,P.y,P.z\n7,1.5,2,3\n8,4,-5.25,6\n",
        "id,Px,Py,Pz\n7,1.5,2,3\n8,4,-5.25,6",
        "id,P[x],P[y],P[z]\r7,1.5,2,3\r8,4,-5.25,6\r",
        'id,P\n7,"(1.5, 2, 3)"\n8,"(4, -5.25, 6)"\n',
        'id,P\n7,"{1.5,2,3}"\n8,"{4,-5.25,6}"\n',
        'id,Position\n7,"1.5,2,3"\n8,4 -5.25 6\n',
        "id, in_POSITION0.x, in_POSITION0.y, in_POSITION0.z\n7, 1.50,  2.00,  3.00\n8, 4.00, "
        "-5.25,  6.00\n",
        "\ufeffID;X;Y;Z\r\n7;1,5;2;3\r\n8;4;-5,25;6\r\n",
        "sep=;\nid;x;y;z;;\n7,000;1,500;2;3;;\n;;;;;\n8;4;-5,25;6;;\n",
        "Particle ID\tx\ty\tz\n7\t1.5\t2\t3\n\n8\t4\t-5.25\t6\n\n",
        "Position by id, frame 12,,\n,,,\n\nid,x,y,z\n7.000,1.5,2,3\nid,x,y,z\n8e0,4,-5.25,6\n",
        "# id x y z\n7 1.5 2 3\n# remark\n8 4 -5.25 6\n",
    ],
)
def test_as_users_save_it(folder, text):
    assert_same_table(read(folder, text), CLEAN)


def test_renderdocs_row_numbers_are_not_taken_for_ids(folder):
    header = "VTX, IDX, SV_Position.x, SV_Position.y, SV_Position.z, SV_Position.w, TEXCOORD.x\n"
    points = read(folder, header + "0, 0, 1.0, 2.0, 3.0, 1.0, 0.5\n")
    assert points.dtype.names == ("VTX", "IDX", "x", "y", "z", "SV_Position.w", "TEXCOORD.x")


def test_other_columns_keep_their_values(folder):
    text = f'id,n,gaps,label,huge,Cd,note,\n{2**63 - 1},1,,007,{2**70},"{{1,0,0.5}}",é,a\n'
    text += '2,-2,0.5,8,1,"{0,1,0}","a,\nb",\n'
    expected = {
        "id": [2**63 - 1, 2],
        "n": [1, -2],
        "gaps": [np.nan, 0.5],
        "label": ["007", "8"],
        "huge": [str(2**70), "1"],
    }
    expected |= {"Cd": [(1, 0, 0.5), (0, 1, 0)], "note": ["é", "a,\nb"], "column_8": ["a", ""]}
    points = read(folder, text)
    assert_same_table(points, expected)
    io.write_points("b.csv", points)
    assert_same_table(io.read_points("b.csv"), expected)


@pytest.mark.parametrize(
    ("rows", "kinds"),
    [
        ("1,1,1,1\n255,1,0,0", "iiif"),
        ("1,0,0,255\n0,1,1,0", "fffi"),
        ("1,0.5,0,1", "ffff"),
        ("255,127.5,0,1", "ffff"),
    ],
)
def test_the_three_channels_of_a_colour_share_one_scale(folder, rows, kinds):
    points = read(folder, "id,red,green,blue,alpha\n7," + rows.replace("\n", "\n8,"))
    assert "".join(points[name].dtype.kind for name in ("red", "green", "blue", "alpha")) == kinds


def test_text_stays_text_in_a_spreadsheet(folder):
    table = {"id": [1, 2, 3], "=name": ["=1+1", "'@x", "-a"], "x": [-1.0] * 3}
    io.write_points("a.csv", table)
    with open("a.csv", newline="") as file:
        assert [row[1:] for row in csv.reader(file)] == [
            ["'=name", "x"],
            ["'=1+1", "-1.0"],
            ["''@x", "-1.0"],
            ["'-a", "-1.0"],
        ]
    assert_same_table(io.read_points("a.csv"), table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "header"),
        ("1,2,3\n4,5,6\n", "header"),
        ("x,y,z\n1,2,3\n\n4,5", "line 4 has 2 cells.*truncated"),
        ("x,y,z\n1,5,2,3\n", "line 2 has 4 cells"),
        ("x,y,z\n1,,3\n", "line 2: y is ''"),
        ("x,y,z\n1,1_0,3\n", "line 2: y is '1_0'"),
        ("x;y;z\n1,234;2;3\n", "line 2.*decimals or thousands"),
        ("id;x;y;z\n1.000;1,5;2;3\n", "line 2.*decimal comma"),
        ('P\n"(1, 2)"\n', "line 2.*not 3 numbers"),
        ("id\n1.23457E+11\n", "line 2.*all its digits"),
        ("id\n1e999999999\n", "line 2.*whole number"),
        ("x,y,z,x\n1,2,3,4\n", "more than one column is called 'x'"),
        (
            "a.pos.x,a.pos.y,a.pos.z,in_pos.x,in_pos.y,in_pos.z,SV_Position.x,SV_Position.y,SV_Position.z\n",
            "could each be the position",
        ),
        ("x,y,z\n1,2,3\n".encode("utf-16"), "line 1 is not UTF-8"),
        (b"x,y,z,tag\r1,2,3,a\r1,2,3,\xe9\r", "line 3 is not UTF-8"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(folder, text, message):
    with pytest.raises(ValueError, match=f"a.csv: .*{message}"):
        read(folder, text)


@pytest.mark.parametrize("second", ["", '"'])
def test_a_quote_that_never_closes_is_refused_with_its_line(folder, second):
    rows = "".join(f"{i},1,{second * (i == 9)}fine\n" for i in range(50))
    with pytest.raises(ValueError, match="line 2: a quote is never closed"):
        read(folder, f'id,view_depth,note\n99,1,"oops\n{rows}')


@pytest.mark.parametrize("note", ["moved in x y z order", '"a\nx y z\nb"', "a;x;y;z"])
def test_a_note_is_not_taken_for_the_header(folder, note):
    assert read(folder, f"id,view_depth,note\n1,5,a\n2,6,{note}\n3,7,b\n")["id"].tolist() == [
        1,
        2,
        3,
    ]


@pytest.mark.parametrize("count", ["", "1\n"])
def test_cloudcompares_header(folder, count):
    points = read(folder, f"//X,Y,Z,Intensity\n{count}1,2,3,4\n")
    assert_same_table(points, {"x": [1], "y": [2], "z": [3], "Intensity": [4]})


def test_uint64_and_quoted_spaces_are_kept(folder):
    points = read(folder, f'id,hash,a,b\n{2**64 - 1},{2**64 - 1}," a ", b \n')
    assert points.tolist() == [(2**64 - 1, 2**64 - 1, " a ", "b")]
    with pytest.raises(ValueError, match="line 2: x is '1e999'"):
        read(folder, "x,y,z\n1e999,inf,0\n")


@pytest.mark.parametrize(
    ("usual", "late", "expected"),
    [
        ("1", "2.5", [1, 2.5]),
        ("1", "", [1, np.nan]),
        ("1", "007", ["1", "007"]),
        ("1.50", "-07", ["1.50", "-07"]),
        ("1.5", "1e-05", [1.5, 1e-5]),
        ("1", str(2**64 - 1), [1, 2**64 - 1]),
        ("-1", str(2**64 - 1), ["-1", str(2**64 - 1)]),
        ("0.5", str(2**60 + 1), ["0.5", str(2**60 + 1)]),
        (str(2**60 + 1), "0.5", [str(2**60 + 1), "0.5"]),
        ("", "3", [np.nan, 3]),
        ("(1 2)", "(1 2 3)", ["(1 2)", "(1 2 3)"]),
        ("a", " b ", ["a", "b"]),
    ],
)
def test_a_late_cell_counts_as_an_early_one_does(folder, usual, late, expected):
    for rows in (1, 2000):
        points = read(folder, "id,n\n" + f"1,{usual}\n" * rows + f"2,{late}\n")
        assert repr(points["n"][[0, -1]].tolist()) == repr(
            np.array(expected, points["n"].dtype).tolist()
        )
        assert (points["n"].dtype.kind == "U") == isinstance(expected[0], str)
        assert len(points) == rows + 1


@pytest.mark.parametrize(("row", "message"), [("10.5,1", "id is '10.5'"), ("1", "has 1 cells")])
def test_a_late_fault_has_its_line(folder, row, message):
    with pytest.raises(ValueError, match=f"line 90002.*{message}"):
        read(folder, "id,view_depth\n" + "1,2.5\n\n" * 45_000 + f"{row}\n1,2\n")


@pytest.mark.parametrize(
    ("name", "text", "extra"),
    [
        ("a.xyz", "1 2 3\n4 5 6\n", {}),
        ("a.XYZ", "# a scan\r\n1\t2  3\r\n\r\n4 5\t6", {}),
        (
            "a.txt",
            "1,2,3,9,8,7\n4,5,6,0,0,0\n",
            {"column_4": [9, 0], "column_5": [8, 0], "column_6": [7, 0]},
        ),
        ("a.xyz", "1 2 3 a\n4 5 6 b\n", {"column_4": ["a", "b"]}),
        ("a.txt", "1,0;2;3\n4;5;6\n", {}),
        ("a.txt", "X Y Z Id\n1 2 3 7\n4 5 6 8\n", {"id": [7, 8]}),
        ("a.pts", "1\n1 2 3 -9\n1\n4 5 6 9\n", {"intensity": [-9, 9]}),
        (
            "a.pts",
            "2\n1 2 3 -9 255 0 7\n4 5 6 9 0 0 0\n",
            {"intensity": [-9, 9], "red": [255, 0], "green": [0, 0], "blue": [7, 0]},
        ),
    ],
)
def test_scanners_text(folder, name, text, extra):
    (folder / name).write_bytes(text.encode())
    assert_same_table(io.read_points(name), {"x": [1, 4], "y": [2, 5], "z": [3, 6]} | extra)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.pts", "3\n1 2 3\n4 5 6\n", "claims 3 rows and holds 2"),
        ("a.xyz", "1 2 3\n4 5\n", "line 2 has 2 cells"),
        ("a.xyz", "", "three or more numbers"),
        ("a.xyz", "n/a 2 3\n4 5 6\n", "line 1 is not a row of 3 numbers"),
        ("a.xyz", "NA NA NA\n4 5 6\n", "line 1 is not a row of 3 numbers"),
        ("a.xyz", "1 2 oops\n4 5 6\n", "line 1 is not a row of 3 numbers"),
        ("a.txt", "time east north up\n0 1 2 3\n", "line 1 looks like a header"),
        ("a.xyz", "2\nwater\nO 0 0 0\nH 0 1 0\n", "three or more numbers"),
    ],
)
def test_unclear_scanners_text_is_refused(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        io.read_points(name)


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("x;y;z;v\n1,5;2;3;(0,5 0,25 1)\n", "v", [[0.5, 0.25, 1]]),
        (f"id,v\n1,[{2**53 + 1} 1]\n", "v", [f"[{2**53 + 1} 1]"]),
        ('// "ID","x"\n7,1\n', "id", [7]),
        ("x y z w \n1 2 3 \n4 5 6 7\n", "w", [np.nan, 7]),
        ("a title\n" * 50 + "id\n7\n", "id", [7]),
    ],
    ids=["decimal commas", "long", "marked and quoted", "blank last cell", "longest title"],
)
def test_rarer_spellings(folder, text, name, expected):
    assert_same(read(folder, text)[name], expected)
