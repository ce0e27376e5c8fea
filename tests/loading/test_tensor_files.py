"""Reading and writing .npy, .npz and .pb, judged by NumPy and onnx."""

import io
import zipfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.models import assert_close, make_model, node, read_tensor, run_sennet, save_model

GRID = np.arange(24).reshape(2, 3, 4)
ARRAYS = {
    **{kind: GRID.astype(kind) for kind in ["f2", "f4", "f8", "i1", "u2", "i4", "u8", "?"]},
    "big_endian": GRID.astype(">f4"),
    "column_major": np.asfortranarray(GRID),
    "scalar": np.array(2.5, np.float32),
    "empty": np.zeros((2, 0), np.float32),
    "unicode": np.array([["", "añb"], ["😀", "plain"]]),
    "big_endian_unicode": np.array(["añb"], ">U3"),
}


def copier(folder, array, name="y"):
    dtype = np.dtype(object) if array.dtype.kind in "US" else array.dtype.newbyteorder("=")
    port = (dtype, array.shape)
    model = make_model([node("Identity", "x", [name])], {"x": port}, {name: port})
    return save_model(model, folder / "model.onnx")


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_come_back_unchanged(sennet, tmp_path, name):
    array = ARRAYS[name]
    got = run_sennet(sennet, copier(tmp_path, array, "a/ü"), {"x": array}, tmp_path)["a/ü"]
    assert_close(got, array.astype(array.dtype.newbyteorder("=")), 0)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_in_and_pb_out(sennet, tmp_path, save):
    save(tmp_path / "in.npz", x=GRID)
    sennet("run", copier(tmp_path, GRID), "-i", tmp_path / "in.npz", "--record", tmp_path / "case")
    assert onnx.load_tensor(tmp_path / "case" / "output_0.pb").name == "y"
    assert_close(read_tensor(tmp_path / "case" / "output_0.pb"), GRID)


@pytest.mark.parametrize(("kind", "wide"), [("INT4", "i1"), ("UINT2", "u1"), ("BFLOAT16", "f4")])
def test_types_that_numpy_lacks(sennet, tmp_path, kind, wide):
    values = np.float32([1, 0, 3, 2, 1] if kind == "UINT2" else [1, -8, 3, -2, 7])
    cast = node("Cast", "x", "y", to=getattr(TensorProto, kind))
    model = make_model([cast], {"x": values}, "y", opset=25)
    got = run_sennet(sennet, model, {"x": values}, tmp_path, "--record", tmp_path / "case")
    assert_close(got["y"], values.astype(wide), 0)
    assert_close(read_tensor(tmp_path / "case" / "output_0.pb").astype("f4"), values, 0)


def test_sequences(sennet, tmp_path):
    items = [np.float32([1, 2]), np.float32([3])]
    model = make_model([node("Identity", "x", "y")], {}, {})
    for ports, name in (model.graph.input, "x"), (model.graph.output, "y"):
        ports.append(helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None))
    (tmp_path / "x.pb").write_bytes(numpy_helper.from_list(items, "x").SerializeToString())
    options = "-i", tmp_path / "x.pb", "--record", tmp_path / "case"
    got = run_sennet(sennet, model, {}, tmp_path, *options)
    assert_close(got, {"y.0": items[0], "y.1": items[1]})
    saved = onnx.SequenceProto.FromString((tmp_path / "case" / "output_0.pb").read_bytes())
    assert [item.tolist() for item in numpy_helper.to_list(saved)] == [[1, 2], [3]]


def npy_bytes(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def zip_bytes(name, content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, content)
    return stream.getvalue()


BAD_FILES = {
    "truncated": npy_bytes(GRID)[:-1],
    "pickled": npy_bytes(np.array([{}], dtype=object)),
    "not a number": npy_bytes(np.array(["2020-01-01"], "M8[D]")),
    "damaged": zip_bytes("x.npy", npy_bytes(GRID)).replace(b"\x17\0\0\0", b"\x18\0\0\0"),
    "no .npy file": zip_bytes("archive/data.pkl", b""),
    "HTML": b"<html>",
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_bad_files_are_refused_with_the_cause(sennet, tmp_path, words):
    (tmp_path / "in.npy").write_bytes(BAD_FILES[words])
    result = sennet("run", copier(tmp_path, GRID), "-i", "in.npy", status=None, cwd=tmp_path)
    assert result.status != 0
    assert "in.npy" in result.stderr
    assert words in result.stderr
