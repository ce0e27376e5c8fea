"""Times contenders in turns. A shared machine's speed drifts by 30% from one second to the next,
so only the ratio of neighbouring turns means anything, and its median is what is reported."""

import json
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from statistics import median

Command = Sequence[object]

TURN_MS = 50
LEAST_ROUNDS = 3


class BenchmarkError(Exception):
    """Something that the user can put right, so it is shown without a traceback."""


@dataclass
class Samples:
    """Each contender's figure for each round."""

    rounds: dict[str, list[float]]

    def median(self, name: str) -> float:
        return median(self.rounds[name])

    def ratio(self, name: str, other: str) -> float:
        return median(a / b for a, b in zip(self.rounds[name], self.rounds[other], strict=True))

    def ratio_to_fastest(self, name: str, others: Sequence[str]) -> float:
        return max(self.ratio(name, other) for other in others)


def interleave(turns: Mapping[str, Callable[[], float]], seconds: float) -> Samples:
    """Calls each in turn for about `seconds` in all, reversing the order every round."""
    rounds: dict[str, list[float]] = {name: [] for name in turns}
    order = list(turns)
    deadline = time.monotonic() + seconds
    while len(rounds[order[0]]) < LEAST_ROUNDS or time.monotonic() < deadline:
        for name in order:
            rounds[name].append(turns[name]())
        order.reverse()
    return Samples(rounds)


def run(command: Command) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise BenchmarkError(f"{' '.join(words)} ended with {result.returncode}:\n{result.stderr}")
    return result


def time_command_ms(command: Command) -> float:
    started = time.perf_counter()
    run(command)
    return (time.perf_counter() - started) * 1000


class LoadedEngine:
    """A process that holds a model, and is frozen between its turns.

    Freezing keeps its idle threads from spinning in another's turn, with its settings untouched.
    """

    def __init__(self, command: Command):
        self.words = [str(word) for word in command]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(self.words, stdin=pipe, stdout=pipe, text=True)
        self.runs_in_turn = 1

    def time_runs(self, count: int) -> list[float]:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        try:
            print(count, file=self.process.stdin, flush=True)
            times: list[float] = json.loads(self.process.stdout.readline())["times_ms"]
        except (BrokenPipeError, json.JSONDecodeError):
            raise BenchmarkError(f"{' '.join(self.words)} stopped answering") from None
        self.process.send_signal(signal.SIGSTOP)
        return times

    def warm_up(self) -> None:
        self.runs_in_turn = max(1, round(TURN_MS / min(self.time_runs(2))))

    def take_turn(self) -> float:
        return median(self.time_runs(self.runs_in_turn))

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


def race(commands: Mapping[str, Command], seconds: float) -> Samples:
    """The warm latencies, in milliseconds, of engines that stay loaded."""
    with ExitStack() as stack:
        engines = {n: stack.enter_context(closing(LoadedEngine(c))) for n, c in commands.items()}
        for engine in engines.values():
            engine.warm_up()
        return interleave({name: engine.take_turn for name, engine in engines.items()}, seconds)
