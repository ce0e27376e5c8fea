"""Makes each case of the C unit programs a pytest item, so that one count covers every test."""

import re
from functools import cached_property

import pytest

from support import paths
from support.program import Program

CASE_IN_SOURCE = re.compile(r"SN_(?:TEST_CASE|KERNEL_CHECK)\((\w+)")
TAP_RESULT = re.compile(r"(ok|not ok) \d+ - (\S+)")


class UnitProgram(pytest.File):
    """Cases are listed from the source. The program runs once, when the first one is asked for."""

    def collect(self):
        self.add_marker(pytest.mark.xdist_group(self.path.stem))
        for name in CASE_IN_SOURCE.findall(self.path.read_text()):
            yield UnitCase.from_parent(self, name=name)

    @cached_property
    def failures(self):
        """For each case that ran, what it printed if it failed, or else None."""
        name, arguments = self.path.stem, []
        if self.path.parent.name == "kernels":  # one program, which can run one file's checks
            name, arguments = "test_kernels", [f"{name}/"]
        program = paths.BUILD / "tests" / "unit" / (name + paths.PROGRAM.suffix)
        if not program.exists():
            pytest.fail(f"{program} is not built; run `ninja -C {paths.BUILD} unit-tests`")
        failures, comments = {}, []
        output = Program(program)(*arguments, status=None, timeout=900, cwd=paths.ROOT).stdout
        for line in output.splitlines():
            if result := TAP_RESULT.match(line):
                failures[result[2]] = None if result[1] == "ok" else "\n".join([*comments, line])
                comments = []
            else:
                comments.append(line)
        return failures


class UnitCase(pytest.Item):
    def runtest(self):
        failure = self.parent.failures.get(self.name, "the program did not run this case")
        if failure:
            pytest.fail(failure)

    def repr_failure(self, excinfo):
        """A Python traceback would say nothing about a C test."""
        return str(excinfo.value)

    def reportinfo(self):
        return self.path, 0, self.name
