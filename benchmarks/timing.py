"""Timing, and printing Markdown tables."""

import statistics
import time


def timed(work, runs=1, warm=False):
    """The median seconds of ``work()`` and its last result. A warm-up loads compiled kernels."""
    if warm:
        work()
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def ours(work):
    return timed(work, runs=3, warm=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def ratio_header():
    header("Work", "Peer (s)", "ensel (s)", "Ratio", "Aim")


def ratio(work, theirs, our, aim):
    verdict = "" if theirs / our >= aim else ", missed"
    row(
        work,
        f"{theirs:.3g}",
        f"{our:.3g}",
        f"{theirs / our:.{0 if theirs > 10 * our else 1}f}x",
        f"{aim}x{verdict}",
    )


def agree(condition, what):
    if not condition:
        raise SystemExit(f"The answers disagree: {what}")
