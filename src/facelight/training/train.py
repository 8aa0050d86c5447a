"""The training loop, on Accelerate: any device, precision or number of processes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from facelight.errors import ReadError, SettingError
from facelight.lighting.checks import check_unchanged
from facelight.media.files import make_folder
from facelight.renders import scenes_in
from facelight.training import losses
from facelight.training.checkpoint import FILE_NAME, Checkpoint, new_network
from facelight.training.config import Config, Recipe
from facelight.training.lessons import Lesson, lesson_for
from facelight.training.muon import Muon

_SAVE_SECONDS = 60
_LOG_STEPS = 10
_PICTURED = 6
_RISING_STEPS = 30  # of a run with a cooldown, which also starts gently
VALIDATION_SEED = 2**31


@dataclass(frozen=True)
class Machine:
    """How to run, none of which changes what is learned. precision: `no`, `bf16` or `fp16`."""

    minutes: float | None = None
    precision: str = "no"
    workers: int = 0
    cpu: bool = False


def train(
    sets: Sequence[Path], run: Path, config: Config, machine: Machine, start: Path | None = None
) -> tuple[Checkpoint, int]:
    """Train until the recipe or the time ends, going on from the checkpoint in `run` if any.

    start: a checkpoint whose weights a new run begins with.
    Returns the last checkpoint, and the number of processes that shared the work.
    """
    scenes, held_out = (
        [scene for folder in sets for scene in scenes_in(folder, split)]
        for split in ("train", "val")
    )
    if not scenes:
        raise ReadError(f"{', '.join(map(str, sets))} has no scenes to train on")
    state = _starting_point(run, config, start)
    accelerator = Accelerator(
        cpu=machine.cpu or not torch.accelerator.is_available(), mixed_precision=machine.precision
    )
    recipe, processes = config.recipe, accelerator.num_processes
    if recipe.batch % processes or recipe.batch < 2 * processes:
        raise SettingError(
            f"a batch of {recipe.batch} does not give {processes} processes two or more each"
        )
    network = state.network().to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    lesson = lesson_for(network, config, accelerator.device)
    stepper = (
        Muon(network.parameters(), recipe.l2)
        if recipe.optimizer == "muon"
        else torch.optim.Adam(network.parameters(), weight_decay=recipe.l2, fused=True)
    )
    for number, parameter in enumerate(network.parameters() if state.optimizer else ()):
        # The fused step reads its moments in the parameter's own memory order.
        stepper.state[parameter] = {
            name: torch.empty_like(parameter).copy_(value)
            if value.ndim
            else value.to(parameter.device)
            for name, value in state.optimizer[number].items()
        }
    model, optimizer = accelerator.prepare(network, stepper)

    epoch_steps = recipe.epoch // recipe.batch
    last = recipe.epochs * epoch_steps
    # Pairs are numbered, so a resumed run, or one on more processes, sees the same ones.
    mine = range(
        state.step * recipe.batch + accelerator.process_index, last * recipe.batch, processes
    )
    data = lesson.data(scenes, config)
    batches = DataLoader(data, recipe.batch // processes, sampler=mine, num_workers=machine.workers)
    fixed = replace(config, recipe=replace(recipe, seed=VALIDATION_SEED, pairs=0))
    # A set of very few people may have none held out; the curves then say so in their name.
    trials, split = lesson.data(held_out or scenes, fixed), "val" if held_out else "train"

    make_folder(run)
    is_main = accelerator.is_main_process
    board = SummaryWriter(run / "curves", purge_step=state.step + 1) if is_main else None
    bar = tqdm(total=last, initial=state.step, unit="step", disable=not is_main, mininterval=1)
    began, saved = time.monotonic() - state.seconds, time.monotonic()
    budget = 60 * machine.minutes if machine.minutes else float("inf")
    with bar:
        for batch in batches if state.seconds < budget else ():
            optimizer.param_groups[0]["lr"] = rate = _learning_rate(recipe, state.step)
            seen = state.step * recipe.batch
            terms = lesson.terms(model, send_to_device(batch, accelerator.device), seen)
            optimizer.zero_grad()
            accelerator.backward(terms["total"])
            optimizer.step()

            state = replace(state, step=state.step + 1, seconds=time.monotonic() - began)
            bar.update()
            # Clocks and losses differ, and all processes must stop at the same step.
            signs = torch.tensor([state.seconds >= budget, not terms["total"].isfinite()])
            is_late, is_lost = accelerator.reduce(
                signs.float().to(accelerator.device), "sum"
            ).tolist()
            if is_lost and machine.precision != "fp16":
                raise SettingError("the loss is no longer finite; lower learning_rate")
            is_end = is_late or state.step == last
            if board and (state.step % _LOG_STEPS == 0 or is_end):
                bar.set_postfix(loss=f"{terms['total'].item():.3g}", refresh=False)
                for name, value in {**terms, "rate": rate}.items():
                    board.add_scalar(f"train/{name}", value, state.step)
            if is_end or time.monotonic() - saved > _SAVE_SECONDS:
                state = replace(
                    state, weights=network.state_dict(), optimizer=stepper.state_dict()["state"]
                )
                if is_main:
                    state.save(run / FILE_NAME)
                saved = time.monotonic()
            if board and (is_end or state.step % epoch_steps == 0):
                scores, picture = validate(network, lesson, trials, recipe)
                for name, value in scores.items():
                    board.add_scalar(f"{split}/{name}", value, state.step)
                board.add_image(f"{split}/photo, result, truth", picture, state.step)
                board.flush()
            if is_end:
                break
    if board:
        board.close()
    accelerator.wait_for_everyone()
    accelerator.end_training()
    return state, processes


@torch.no_grad()
def validate(
    network: nn.Module, lesson: Lesson, trials: Dataset[Any], recipe: Recipe
) -> tuple[dict[str, float], Tensor]:
    """MSE and DSSIM on the first trials, and a (3, H, W) picture: photos, results and truths."""
    was_training, errors, picture = network.training, [], None
    network.eval()
    for batch in DataLoader(trials, recipe.batch, sampler=range(max(recipe.validation, 1))):
        shown = lesson.pictures(send_to_device(batch, next(network.parameters()).device))
        _, relit, truth = shown
        maps = (relit - truth) ** 2, losses.dssim(relit, truth)
        errors.append(torch.stack([errors.mean((1, 2, 3)) for errors in maps], dim=1))
        if picture is None:
            picture = torch.cat(list(torch.cat(shown, dim=2)[:_PICTURED]), dim=2).clamp(0, 1)
    network.train(was_training)
    assert picture is not None
    return dict(zip(("mse", "dssim"), torch.cat(errors).mean(0).tolist(), strict=True)), picture


def _learning_rate(recipe: Recipe, step: int) -> float:
    epoch_steps = recipe.epoch // recipe.batch
    rate = recipe.learning_rate * recipe.decay ** (step // epoch_steps)
    if not recipe.cooldown:
        return rate
    left = 1 - step / (recipe.epochs * epoch_steps)
    return rate * min(left / recipe.cooldown, (step + 1) / _RISING_STEPS, 1)


def _starting_point(run: Path, config: Config, start: Path | None) -> Checkpoint:
    if not (run / FILE_NAME).exists():
        torch.manual_seed(config.recipe.seed)
        weights = (
            Checkpoint.load(start).weights if start else new_network(config.shape).state_dict()
        )
        return Checkpoint(config, 0, 0.0, weights, {})
    state = Checkpoint.load(run)
    old = state.config.flat() | {"epochs": config.recipe.epochs}  # a run may be lengthened
    check_unchanged(old, config.flat(), f"{run} was trained")
    return replace(state, config=config)
