"""The machine's float32 matrix-multiply rate."""

import time

import tensorflow as tf

from benchmarks.race import report

SIZE = 2048
REPEATS = 6

square = tf.function(lambda matrix: matrix @ matrix, jit_compile=True)
matrix = tf.random.normal((SIZE, SIZE))
while True:
    started = time.perf_counter()
    for _ in range(REPEATS):
        square(matrix).numpy()
    report(operations=REPEATS * 2 * SIZE**3 / (time.perf_counter() - started))
