"""Reads pages with RapidOCR's defaults, and prints its warm time as the last line of stderr."""

import json
import sys
import time

from rapidocr import RapidOCR


def main() -> None:
    threads, pages = int(sys.argv[1]), sys.argv[2:]
    engine = RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": threads})
    engine(pages[-1])
    started, cpu_started = time.perf_counter(), time.process_time()
    for page in pages:
        lines = getattr(engine(page), "txts", None)  # a page without text has none
        print(json.dumps({"text": "\n".join(lines or ())}))
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    print(json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds}), file=sys.stderr)


if __name__ == "__main__":
    main()
