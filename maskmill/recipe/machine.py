"""How fast this machine is, and how long each kind of step then takes."""

import time
from dataclasses import dataclass
from statistics import median

import numpy as np

_REFERENCE_GFLOPS = 200  # Of `measure_speed` on two cores of an EPYC (Zen 5), for which the rates below hold.
_MOST_SPEED = 3.0  # Small models gain little from more cores.
_SIZE = 512
_MEASURED_SECONDS = 1.0  # Idle cores take some tenths of a second to reach their usual speed.

_START_SECONDS = 15  # Loading TensorFlow and compiling. More cores don't shorten it.
_FEWEST_WORDS_TRAINED = 170_000  # A small file is repeated for 200 steps.
_TAGGER_WORDS_A_SECOND = 20_000
_TEACHER_WORDS_A_SECOND = 600
_LABELLED_WORDS_A_SECOND = 3000
_BUILT_WORDS_A_SECOND = 1_000_000
_PRETRAINING_STEPS_A_SECOND = 10
_LLM_WORDS_A_SECOND = 200  # A guess: it depends on the server, and not on this machine.


def measure_speed() -> float:
    """Returns the speed of matrix products on all cores, as a multiple of the reference machine's."""
    matrix = np.ones((_SIZE, _SIZE), np.float32)
    seconds: list[float] = []
    while sum(seconds) < _MEASURED_SECONDS:
        began = time.perf_counter()
        np.matmul(matrix, matrix)
        seconds.append(time.perf_counter() - began)
    gflops = 2 * _SIZE**3 / median(seconds) / 1e9
    return min(_MOST_SPEED, round(gflops / _REFERENCE_GFLOPS, 2) or 0.01)


@dataclass(frozen=True)
class Costs:
    """Each method returns seconds."""

    speed: float

    def _seconds(self, amount: float, rate: float) -> float:
        return _START_SECONDS / min(1, self.speed) + amount / rate / self.speed

    def export(self) -> float:
        return self._seconds(0, 1)

    def tagger(self, words: int) -> float:
        return self._seconds(max(_FEWEST_WORDS_TRAINED, 10 * words), _TAGGER_WORDS_A_SECOND)

    def teacher(self, words: int) -> float:
        return self._seconds(max(min(_FEWEST_WORDS_TRAINED, 50 * words), 3 * words), _TEACHER_WORDS_A_SECOND)

    def label(self, words: int) -> float:
        return self._seconds(words, _LABELLED_WORDS_A_SECOND)

    def read(self, words: int) -> float:
        """For `vocab`, `build`, and `label` with no teacher."""
        return self._seconds(words, _BUILT_WORDS_A_SECOND)

    def pretrain(self, steps: int) -> float:
        return self._seconds(steps, _PRETRAINING_STEPS_A_SECOND)

    def annotate(self, words: int) -> float:
        return words / _LLM_WORDS_A_SECOND
