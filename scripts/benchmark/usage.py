"""Runs a command, and prints what it cost as the last line of stderr.

A child inherits its parent's peak memory, so this small process stands between the two.
"""

import json
import resource
import subprocess
import sys
import time


def main() -> None:
    started = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss * 1024 / 1e6,
    }
    print(f"\n{json.dumps(cost)}", file=sys.stderr)
    sys.exit(status)


if __name__ == "__main__":
    main()
