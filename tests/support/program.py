"""Runs a program of the build, and fails the test if it crashes or hangs."""

import json
import os
import re
import shlex
import signal
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from support.paths import TARGET

# An emulator or a debugger to run the program under, such as `qemu-aarch64 -L SYSROOT`.
WRAPPER = shlex.split(os.environ.get("SENNET_WRAPPER", ""))
TIMEOUT_SECONDS = 600 if WRAPPER and TARGET != "windows" else 180
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+:\d+: runtime error: ")


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    def json(self):
        return json.loads(self.stdout)

    def records(self):
        """The objects of JSONL output."""
        return [json.loads(line) for line in self.stdout.split("\n") if line]


class Program:
    def __init__(self, path: Path):
        self.path = path

    def command(self, *arguments):
        """The whole command line, for tests that start the process themselves."""
        return [*WRAPPER, str(self.path), *map(_to_argument, arguments)]

    @cached_property
    def is_native(self):
        """False under an emulator or a sanitizer, where memory caps and timings mean nothing."""
        return not WRAPPER and not re.search(rb"__[at]san_init", self.path.read_bytes())

    def __call__(self, *arguments, status=0, stdin=b"", env=None, timeout=None, **options):
        """Runs to the end and expects `status` (None accepts any).

        `stdin` is text or bytes, `env` adds to the environment, and other options, such as `cwd`,
        go to `subprocess.run`.
        """
        __tracebackhide__ = True
        command = self.command(*arguments)
        shown = shlex.join(map(os.fsdecode, command))
        try:
            process = subprocess.run(
                command,
                input=stdin.encode() if isinstance(stdin, str) else stdin,
                env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
                timeout=timeout or TIMEOUT_SECONDS,
                capture_output=True,
                check=False,
                **options,
            )
        except subprocess.TimeoutExpired as expired:
            pytest.fail(f"still running after {expired.timeout} s: {shown}")

        result = Result(process.returncode, _to_text(process.stdout), _to_text(process.stderr))
        fault = _describe_fault(result, status)
        if fault:
            pytest.fail(f"{fault}: {shown}\n{result.stdout[-3000:]}\n{result.stderr[-6000:]}")
        return result


def _describe_fault(result, wanted_status):
    if SANITIZER_REPORT.search(result.stderr):
        return "sanitizer report"
    if result.status < 0:
        return f"killed by {signal.Signals(-result.status).name}"
    if wanted_status is not None and result.status != wanted_status:
        return f"exit status {result.status}, not {wanted_status}"
    return None


def _to_argument(value):
    return value if isinstance(value, bytes) else str(value)


def _to_text(output):
    return output.decode(errors="backslashreplace")
