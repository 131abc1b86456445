import codecs
import re
import struct

import numpy as np
import pytest
import trimesh

from appliance.scan import binary_rows, decimals
from appliance.scan import text as text_module
from appliance.scan.files import read_mesh, write_ply
from appliance.scan.limits import MAX_FILE_BYTES, ScanError

POINTS = np.array([[0, 0, 1], [2, 0, 1], [2, 2, 1], [0, 2, 1], [-1, 1, 1]], np.float32)
TRIANGLES = [[0, 1, 2], [0, 2, 3]]


def rows(values, start=""):
    return "".join(start + " ".join(map(str, row)) + "\n" for row in values)


def ply_header(encoding, vertices, faces):
    """With properties and elements on both sides of those that matter."""
    return (
        f"ply\nformat {encoding} 1.0\ncomment café: end_header follows\n"
        "element camera 1\nproperty double focus\n"
        f"element vertex {vertices}\nproperty uchar red\n"
        "property float x\nproperty float y\nproperty float z\nproperty float nx\n"
        f"element face {faces}\nproperty short flags\n"
        "property list uchar int vertex_index\nproperty list uchar float texcoord\n"
        "element range_grid 2\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode("cp1252")


def text_ply(points, polygons):
    body = "35\n" + rows([9, *p, 0.5] for p in points)
    body += rows([7, len(p), *p, 2 * len(p), *[0.5] * 2 * len(p)] for p in polygons) + "0\n1 0\n"
    return ply_header("ascii", len(points), len(polygons)) + body.encode()


def binary_ply(points, polygons, order="<"):
    data = ply_header(f"binary_{'little' if order == '<' else 'big'}_endian", len(points), len(polygons))
    data += struct.pack(order + "d", 35) + b"".join(struct.pack(order + "B4f", 9, *p, 0.5) for p in points)
    for p in polygons:
        n = len(p)
        data += struct.pack(f"{order}hB{n}iB{2 * n}f", 7, n, *p, 2 * n, *[0.5] * 2 * n)
    return data + struct.pack(order + "BBi", 0, 1, 0)


def big_endian_ply(points, polygons):
    return binary_ply(points, polygons, ">")


def off(points, polygons):
    text = f"OFF\n# café…\n{len(points)} {len(polygons)} 0\n" + rows(points)
    return (text + rows([len(p), *p] for p in polygons)).encode("cp1252")


def obj(points, polygons):
    text = "# café…\nmtllib missing.mtl\n" + rows(points, "v ") + ("vt 0 0\nvn 0 0 1\n" if polygons else "")
    for number, polygon in enumerate(polygons):
        text += f"g part{number}\nusemtl skin{number % 2}\n" + rows([[f"{i + 1}/1/1" for i in polygon]], "f ")
    return text.encode("cp1252")


def text_stl(points, triangles):
    facets = (
        f"facet normal 0 0 0\nouter loop\n{rows(points[t], 'vertex ')}endloop\nendfacet\n" for t in triangles
    )
    return f"solid café vertex\n{''.join(facets)}endsolid café facet\n".encode("cp1252")


def binary_stl(points, triangles):
    facets = (struct.pack("<12fH", 0, 0, 0, *points[t].ravel(), 0) for t in triangles)
    return b"solid, but binary".ljust(80) + struct.pack("<I", len(triangles)) + b"".join(facets)


INDEXED = [text_ply, binary_ply, big_endian_ply, off, obj]
ALL = [*INDEXED, text_stl, binary_stl]


@pytest.fixture
def read(tmp_path):
    """Write bytes to a file and read it. The kind is a suffix, or one of the writers above."""

    def read(kind, data):
        path = tmp_path / f"scan.{getattr(kind, '__name__', kind)[-3:]}"
        path.write_bytes(data)
        return read_mesh(path)

    return read


def as_sets(triangles):
    return sorted(sorted(map(int, triangle)) for triangle in triangles)


@pytest.mark.parametrize("write", INDEXED)
@pytest.mark.parametrize("sizes", [[3], [4], [5], [3, 4], [4, 3, 5], [6, 3]])
@pytest.mark.parametrize("count", [1, 30])
def test_polygons_become_triangles_over_the_same_vertices(read, write, sizes, count):
    random = np.random.default_rng(count)
    points = random.normal(0, 100, (40, 3)).astype(np.float32)
    points[3], points[5] = np.nan, 0
    polygons = [random.choice(40, size, replace=False).tolist() for size in sizes * count]
    mesh = read(write, write(points, polygons))
    np.testing.assert_array_equal(mesh.vertices, points, strict=True)
    assert mesh.faces.dtype == np.int32
    fans = [[p[0], p[i], p[i + 1]] for p in polygons for i in range(1, len(p) - 1)]
    assert as_sets(mesh.faces) == as_sets(fans)


@pytest.mark.parametrize("write", INDEXED)
def test_bare_points(read, write):
    mesh = read(write, write(POINTS, []))
    assert np.array_equal(mesh.vertices, POINTS)
    assert mesh.faces.shape == (0, 3)


@pytest.mark.parametrize("write", [text_stl, binary_stl])
def test_stl_is_welded(read, write):
    random = np.random.default_rng(1)
    points = random.integers(-2, 3, (60, 3)).astype(np.float32)
    triangles = random.integers(0, 60, (100, 3))
    mesh = read(write, write(points, triangles))
    assert np.array_equal(mesh.vertices[mesh.faces], points[triangles])
    assert len(mesh.vertices) == len(np.unique(points[triangles.ravel()], axis=0))


def test_every_solid_of_an_stl_is_read(read):
    mesh = read("STL", text_stl(POINTS, TRIANGLES[:1]).upper() + text_stl(POINTS, TRIANGLES[1:]))
    assert np.array_equal(mesh.vertices[mesh.faces], POINTS[TRIANGLES])


@pytest.mark.parametrize("write", [text_ply, off, obj, text_stl])
@pytest.mark.parametrize(
    "restyle",
    [
        lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b" ", b"\t").replace(b"\n", b" \n\n  "),
        bytes.rstrip,
        lambda data: re.sub(rb"(?<=\d)\.(?=\d)", b",", data),
    ],
)
def test_text_styles_read_alike(read, write, restyle):
    mesh = read(write, restyle(write(POINTS, TRIANGLES)))
    assert np.array_equal(mesh.vertices[mesh.faces], POINTS[TRIANGLES])


@pytest.mark.parametrize("write", [text_ply, off, obj, text_stl])
@pytest.mark.parametrize(
    "nan",
    [
        *("1.#QNAN", "-1.#IND00", "1,#INF", "1.#SNAN0", "-1.#QNAN0e+000", "1.#R", "-1.#J", "1.#IO", "1.$"),
        *("-nan(ind)", "NaN", "inf", "1e99"),
    ],
)
def test_missing_depth_as_any_c_library_prints_it(read, write, nan):
    points = POINTS.copy()
    points[1, 1] = np.nan
    mesh = read(write, write(points, TRIANGLES).replace(b"nan", nan.encode()))
    corners = mesh.vertices[mesh.faces]
    np.testing.assert_array_equal(np.where(np.isfinite(corners), corners, np.nan), points[TRIANGLES])


def test_old_windows_normals_and_comments_that_touch_a_number(read):
    data = b"v 0 0 1.#It is a comment\nv 1 0 1#\nv 0 1 1\nvn -1.#IND00 -1.#IND00 -1.#IND00\nf 1//1 2//1 3//1"
    assert read("obj", data).vertices.tolist() == [[0, 0, 1], [1, 0, 1], [0, 1, 1]]


def test_words_are_numbers_exactly_when_python_says_so():
    random = np.random.default_rng(3)
    pieces = ["1", "0", "25", "9" * 17, "0" * 20, ".", ".", "-", "+", "e", "/"]
    for _ in range(5000):
        words = ["".join(random.choice(pieces, random.integers(1, 4))) for _ in range(random.integers(1, 4))]
        values = decimals.floats(" ".join(words).encode(), len(words))
        try:
            expected = pytest.approx([float(word) for word in words], rel=1e-15, abs=0)
        except ValueError:
            expected = None
        assert (values if values is None else values.tolist()) == expected, words


def test_short_words_are_read_at_once_exactly_when_they_are_all_digits():
    random = np.random.default_rng(4)
    pieces = [b"0", b"9", b"123", b"45678", b"00", b"/", b":", b"-", b"\xb5", b"\xff", b"\0"]
    for _ in range(3000):
        choices = (random.choice(11, random.integers(1, 4), p=[0.17] * 5 + [0.025] * 6) for _ in range(2))
        words = [b"".join(pieces[n] for n in each) for each in choices]
        text = np.frombuffer(b" ".join(words) + b" " * decimals.PADDING, np.uint8)
        starts = np.array([0, len(words[0]) + 1])
        values = decimals.short_integers(text, starts, starts + list(map(len, words)))
        is_short = all(word.isdigit() and len(word) <= 8 for word in words)
        assert (values if values is None else values.tolist()) == ([*map(int, words)] if is_short else None)


def test_columns_in_any_order_and_indices_written_as_floats(read):
    header = (
        "ply\nformat ascii 1.0\nelement face 1\nproperty list uchar int vertex_indices\nelement vertex 3\n"
    )
    header += rows("yzx", "property float ") + "end_header\n"
    mesh = read("ply", (header + "3.0 0.0 1e0 2.0\n" + rows(POINTS[:3, [1, 2, 0]])).encode())
    assert np.array_equal(mesh.vertices[mesh.faces], POINTS[TRIANGLES[:1]])


@pytest.mark.parametrize("write", ALL)
def test_where_the_blocks_end_changes_nothing(read, write, monkeypatch):
    polygons = [[0, 1, 2], [0, 2, 3, 4], [4, 3, 2], [1, 2, 3]] if write in INDEXED else TRIANGLES
    data = write(POINTS, polygons * 3)
    if write is obj:
        data += b"v 5 5 5\r\nf -1 \\\r\n -2 \\\n -3\rv 6 6 6\n"
    whole = read(write, data)
    for size in range(1, 60, 2):
        monkeypatch.setattr(text_module, "_BLOCK_BYTES", size)
        monkeypatch.setattr(binary_rows, "MAX_PIECE_BYTES", 52 + size)
        mesh = read(write, data)
        assert np.array_equal(mesh.vertices[mesh.faces], whole.vertices[whole.faces])


@pytest.mark.parametrize("keyword", ["COFF", "NOFF", "CNOFF"])
def test_off_with_colours_or_normals(read, keyword):
    text = f"{keyword} 5 2 0\n" + rows([*p, 0, 0, 1] for p in POINTS) + "3 0 1 2 .5 .5 .5\n3 0 2 3\n"
    mesh = read("OFF", text.encode())
    assert np.array_equal(mesh.vertices[mesh.faces], POINTS[TRIANGLES])


def test_obj_negative_indices_count_back_from_their_own_line(read):
    text = "o a\n" + rows(POINTS[:3], "v ") + "f -3 -2 -1 # one\no b\nv 0 2 1 .5 .5 .5\nf 1 -2 \\\n-1\n"
    mesh = read("obj", text.encode())
    assert np.array_equal(mesh.vertices[mesh.faces], POINTS[TRIANGLES])


@pytest.mark.parametrize("write", INDEXED)
@pytest.mark.parametrize("index", [5, -1, -20, 2**31 - 1])
def test_bad_face_index(read, write, index):
    with pytest.raises(ScanError, match="bad face index"):
        read(write, write(POINTS, [[0, 1, 2], [0, 1, index]]))


@pytest.mark.parametrize("write", [text_ply, binary_ply, big_endian_ply, off, text_stl, binary_stl])
def test_a_cut_anywhere_is_refused(read, write):
    data = write(POINTS, [[0, 1, 2], [0, 2, 3, 4]] if write in INDEXED else TRIANGLES)
    needed = data.rindex(b"endsolid") + 8 if write is text_stl else len(data.rstrip(b"\n"))
    for size in range(5, needed):
        with pytest.raises(ScanError, match="cut off"):
            read(write, data[:size])


@pytest.mark.parametrize(
    "end", ["v 1 2", "v 1 2 -", "vn 0", "vt 0 0", "f", "f 1 2", "f 1/1 2/1 3", "f 1/1 2/1 3/"]
)
def test_an_unfinished_obj_is_refused(read, end):
    with pytest.raises(ScanError, match="cut off"):
        read("obj", (rows(POINTS, "v ") + end).encode())


@pytest.mark.parametrize(
    ("kind", "data", "cause"),
    [
        ("ply", b"", "empty"),
        ("ply", ply_header("ascii", 0, 0), "empty"),
        ("obj", b"# nothing\n", "empty"),
        ("stl", text_stl(POINTS, []), "empty"),
        ("stl", binary_stl(POINTS, []), "empty"),
        ("off", off([], []), "empty"),
        ("ply", ply_header("ascii", 10**12, 0), "too large"),
        ("ply", ply_header("binary_big_endian", 3, 10**12), "too large"),
        ("off", b"OFF\n2000001 0 0\n", "too large"),
        ("stl", bytes(80) + struct.pack("<I", 4_000_001), "too large"),
        ("ply", text_ply(POINTS, TRIANGLES).replace(b"face 2", b"face 1"), "damaged"),
        ("ply", binary_ply(POINTS, TRIANGLES).replace(b"face 2", b"face 1"), "damaged"),
        ("stl", binary_stl(POINTS, TRIANGLES) + bytes(50), "damaged"),
        ("ply", text_ply(POINTS, []).replace(b"float z", b"float w"), "damaged: each vertex lacks z"),
        ("ply", text_ply(POINTS, []).replace(b"float z", b"real z"), "damaged: the header line"),
        ("ply", b"<html>", "damaged: not a PLY"),
        ("obj", b"v 1 2 3\nv 1 2,5,0 3\n", "damaged: '2,5,0' is not a number, in the line 'v 1 2,5,0 3'"),
        ("obj", b"v 1 2 3\nf 1 1 1,000\nf 1 1 1", "damaged: '1,000' is not a whole number"),
        ("obj", "v 1.5 2.5 3.5\n".encode("utf-16-le"), "empty"),
        ("off", b"OFF 1 1\n1 2 3\n3 0 0 0.5\n", "damaged: '0.5' is not a whole number"),
        ("off", b"OFF 1 1\n1 2 3\n3 0 0 4294967296\n", "bad face index"),
        ("off", b"OFF 1 1\n1 2 3\n-3 0 0 0\n", "damaged: a list has the length -3"),
        ("off", b"OFF 2 0\n1 2\n1 2 3 4\n", "cut off or damaged: the line '1 2' is unfinished"),
        ("stl", text_stl(POINTS, [[0, 1], [0, 1, 2, 3]]), "damaged: a facet does not have three"),
        ("obj", b"v 0 0 0\nv nan nan nan\n", "no valid vertex"),
        ("jpg", b"picture", "unknown format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(read, kind, data, cause):
    with pytest.raises(ScanError, match=f"scan.{kind}: {cause}"):
        read(kind, data)


def test_paths_that_hold_no_scan(tmp_path):
    with (tmp_path / "huge.obj").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    (tmp_path / "folder.ply").mkdir()
    for name, cause in [
        ("huge.obj", "too large"),
        ("folder.ply", "not a regular"),
        ("absent.ply", "cannot be"),
    ]:
        with pytest.raises(ScanError, match=f"{name}: {cause}"):
            read_mesh(tmp_path / name)


@pytest.mark.parametrize("write", ALL)
def test_a_changed_byte_gives_a_sound_mesh_or_a_scan_error(read, write):
    random = np.random.default_rng(2)
    for _ in range(150):
        data = bytearray(write(POINTS, TRIANGLES))
        data[random.integers(len(data))] = random.choice(list(b"\0\xff\n -/.9x"))
        try:
            mesh = read(write, data)
        except ScanError:
            continue
        assert mesh.vertices[mesh.faces].shape[1:] == (3, 3)


@pytest.mark.parametrize("faces", [TRIANGLES, []])
def test_a_written_ply_reads_back_exactly(tmp_path, faces):
    points = np.vstack([POINTS, POINTS / 3, [[np.nan] * 3, [0] * 3]]).astype(np.float32)
    write_ply(tmp_path / "scan.ply", points, faces)
    mesh = read_mesh(tmp_path / "scan.ply")
    np.testing.assert_array_equal(mesh.vertices, points)
    assert mesh.faces.tolist() == faces


def test_other_programs_files_have_the_surface_that_trimesh_finds(shared):
    paths = [*shared.glob("data/formats/*"), *shared.glob("data/real/?/*")]
    assert paths
    for path in paths:
        if path.stem == "empty":
            with pytest.raises(ScanError, match=": empty"):
                read_mesh(path)
            continue
        mesh = read_mesh(path)
        theirs = trimesh.load_scene(path, process=False, skip_materials=True)
        ours = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
        assert ours.area == pytest.approx(theirs.area, rel=1e-4), path
        assert np.ptp(mesh.vertices, axis=0) == pytest.approx(theirs.extents, rel=1e-4), path
