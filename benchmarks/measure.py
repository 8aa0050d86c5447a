"""Time and peak memory, and a line of the table. Linux and macOS only."""

import subprocess
import sys
import time

import numpy as np

# From a small process, since a child starts with its parent's peak.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "facelight", *sys.argv[1:]], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def in_turns(works, runs):
    """The median milliseconds of each, after one run to warm up.

    They take turns, so that a machine whose speed drifts is the same for all.
    """
    times = np.zeros((runs + 1, len(works)))
    for run, column in np.ndindex(times.shape):
        start = time.perf_counter()
        works[column]()
        times[run, column] = time.perf_counter() - start
    return 1000 * np.median(times[runs > 0 :], axis=0)


def milliseconds(work, runs):
    """With no runs, the time of the one that would warm up."""
    return in_turns([work], runs).item()


def command(*words):
    """Its seconds from a cold start, and the megabytes of the largest of its processes."""
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, words)])
    seconds, peak = map(float, printed.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def row(name, value, unit="ms", most=None, least=None):
    verdict = ""
    if most or least:
        is_met = value <= most if most else value >= least
        verdict = f"  {'<=' if most else '>='} {most or least:.1f}: {'met' if is_met else 'MISSED'}"
    print(f"{name:62}{value:8.1f} {unit:5}{verdict}", flush=True)
