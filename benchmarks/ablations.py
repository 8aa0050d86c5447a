"""Test the light-embedding paper's claims: one change at a time, at one small budget.

python benchmarks/ablations.py SET RUNS

SET is from `facelight render`. Runs are kept in RUNS, so the command can be stopped and repeated.
"""

import argparse
from pathlib import Path

import numpy as np

from facelight.renders import scenes_in
from facelight.training.config import config_named
from facelight.training.lessons import lesson_for
from facelight.training.train import VALIDATION_SEED, Machine, train, validate

SEEDS = (0, 1)
BASE = {"validation": 8}
SCORING = {"colors": False, "validation": 400}
VARIANTS = {
    "base": {},
    "inputs scaled by 10": {"embedding_scale": 10},
    "harmonic vector": {"embedding": "harmonic"},
    "no cross-attention": {"cross_attention": False},
    "MSE light loss": {"light_loss": "mse"},
    "seven colours": {"colors": True},
}


def score(args, name, seed):
    config = config_named("small").changed(BASE | VARIANTS[name] | {"seed": seed})
    run = args.runs / f"{name.replace(' ', '-')}-{seed}"
    checkpoint, _ = train([args.set], run, config, Machine())
    held_out = scenes_in(args.set, "val") + scenes_in(args.set, "test")
    network, scoring = checkpoint.network(), config.changed(SCORING | {"seed": VALIDATION_SEED})
    lesson = lesson_for(network, scoring, "cpu")
    return validate(network, lesson, lesson.data(held_out, scoring), scoring.recipe)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("runs", type=Path)
    args = parser.parse_args()
    for name in VARIANTS:
        runs = [score(args, name, seed) for seed in SEEDS]
        cells = [f"{key} {np.round([run[key] for run in runs], 4)}" for key in runs[0]]
        print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
