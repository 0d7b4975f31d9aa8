"""The progress bar."""

import time

from tqdm import tqdm


class ProgressBar(tqdm):
    """A tqdm bar whose clock restarts at the first update.

    The first step includes compilation, which would otherwise inflate the estimate of the time left.
    """

    _is_warm = False

    def update(self, n: float | None = 1) -> bool | None:
        if self._is_warm or self.disable:
            return super().update(n)
        self._is_warm = True
        self.n += n
        self.initial = self.last_print_n = self.n
        self.start_t = self.last_print_t = time.time()
        return False
