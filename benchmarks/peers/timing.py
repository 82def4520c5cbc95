"""What the peers' scripts share. Each runs in its peer's own environment, and prints its rates as JSON."""

import time


def best_rate(work, count, repeats=5):
    """Of `count` things in each call of `work`, after one call to warm up."""
    seconds = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return count / min(seconds[1:])
