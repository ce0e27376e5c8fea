"""Keeps a model loaded in a peer.

    python -m benchmark.peer ENGINE MODEL INPUTS.npz THREADS PRECISION

It speaks as `sennet bench --on-demand` does: a line with a count asks for that many timed runs.
"""

import json
import sys
import time
from collections.abc import Callable

import numpy as np

Feeds = dict[str, np.ndarray]


def load_onnxruntime(model: str, feeds: Feeds, threads: int) -> Callable[[], list[np.ndarray]]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, feeds)


def load_openvino(model: str, feeds: Feeds, threads: int, precision: str) -> Callable[[], object]:
    # The converter reports usage as it is imported, and OpenVINO runs well without it.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    if precision != "int8":  # there it chooses for the layers that are left in float
        settings["INFERENCE_PRECISION_HINT"] = precision
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer(feeds, share_inputs=True, share_outputs=True)


def time_ms(run: Callable[[], object]) -> float:
    started = time.perf_counter()
    run()
    return (time.perf_counter() - started) * 1000


def serve(engine: str, model: str, inputs: str, threads: str, precision: str) -> None:
    feeds = dict(np.load(inputs))
    run: Callable[[], object]
    if engine == "onnxruntime":
        run = load_onnxruntime(model, feeds, int(threads))
    else:
        run = load_openvino(model, feeds, int(threads), precision)
    for line in sys.stdin:
        print(json.dumps({"times_ms": [time_ms(run) for _ in range(int(line))]}), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
