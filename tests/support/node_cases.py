"""The cases of ONNX's backend test suite, as folders that `sennet check` reads.

The onnx package ships its node cases as generators. They are run once for each version of the
package and of this file, and what they make is kept in the build folder.
"""

import fcntl
import json
import shutil
import warnings
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from support import paths

SIMPLE_CASES = Path(onnx.__file__).parent / "backend" / "test" / "data" / "simple"


def _message(value, port):
    if port.type.HasField("sequence_type"):
        return numpy_helper.from_list(value, port.name)
    if port.type.HasField("optional_type"):
        return numpy_helper.from_optional(value, port.name)
    if isinstance(value, onnx.TensorProto):
        return value
    return numpy_helper.from_array(np.asarray(value), port.name)


def _write_case(folder, case):
    folder.mkdir(parents=True)
    onnx.save(case.model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
    graph = case.model.graph
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data = folder / f"test_data_set_{number}"
        data.mkdir()
        for role, values, ports in (
            ("input", inputs, graph.input),
            ("output", outputs, graph.output),
        ):
            for index, (value, port) in enumerate(zip(values, ports, strict=False)):
                (data / f"{role}_{index}.pb").write_bytes(_message(value, port).SerializeToString())


def _generate(folder):
    from onnx.backend.test.loader import load_model_tests

    # The generators overflow and divide by zero on purpose. Each seeds NumPy for itself.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for case in load_model_tests(kind="node"):
            _write_case(folder / case.name, case)


@cache
def node_cases() -> Path:
    """The folder that holds a folder for each node case."""
    home = paths.BUILD / "node-cases"
    home.mkdir(parents=True, exist_ok=True)
    folder = home / f"{onnx.__version__}-{zlib.crc32(Path(__file__).read_bytes()):08x}"
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            for stale in filter(Path.is_dir, home.iterdir()):
                shutil.rmtree(stale)
            _generate(home / "unfinished")
            (home / "unfinished").rename(folder)
    return folder
