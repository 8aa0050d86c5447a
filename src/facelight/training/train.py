"""The training loop, on Accelerate: any device, precision or number of processes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from facelight.errors import ReadError, SettingError
from facelight.lighting.checks import check_unchanged
from facelight.media.files import make_folder
from facelight.renders import Scene, scenes_in
from facelight.training import losses
from facelight.training.checkpoint import FILE_NAME, Checkpoint
from facelight.training.config import Config
from facelight.training.features import Features
from facelight.training.network import Relighter
from facelight.training.pairs import Pairs

_SAVE_SECONDS = 60
_LOG_STEPS = 10
_PICTURED = 6
_VALIDATION_SEED = 2**31


@dataclass(frozen=True)
class Machine:
    """How to run, none of which changes what is learned. precision: `no`, `bf16` or `fp16`."""

    minutes: float | None = None
    precision: str = "no"
    workers: int = 0
    cpu: bool = False


def train(renders: Path, run: Path, config: Config, machine: Machine) -> tuple[Checkpoint, int]:
    """Train until the recipe or the time ends, going on from the checkpoint in `run` if any.

    Returns the last checkpoint, and the number of processes that shared the work.
    """
    scenes, held_out = scenes_in(renders, "train"), scenes_in(renders, "val")
    if not scenes:
        raise ReadError(f"{renders} has no scenes to train on")
    state = _starting_point(run, config)
    accelerator = Accelerator(
        cpu=machine.cpu or not torch.accelerator.is_available(), mixed_precision=machine.precision
    )
    recipe, processes = config.recipe, accelerator.num_processes
    if recipe.batch % processes or recipe.batch < 2 * processes:
        raise SettingError(
            f"a batch of {recipe.batch} does not give {processes} processes two or more each"
        )
    features = (
        None if recipe.features == "none" else Features(recipe.features).to(accelerator.device)
    )
    network = state.network().to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    adam = torch.optim.Adam(network.parameters(), weight_decay=recipe.l2, fused=True)
    for number, parameter in enumerate(network.parameters() if state.optimizer else ()):
        # The fused step reads its moments in the parameter's own memory order.
        adam.state[parameter] = {
            name: torch.empty_like(parameter).copy_(value)
            if value.ndim
            else value.to(parameter.device)
            for name, value in state.optimizer[number].items()
        }
    model, optimizer = accelerator.prepare(network, adam)

    epoch_steps = recipe.epoch // recipe.batch
    last = recipe.epochs * epoch_steps
    # Pairs are numbered, so a resumed run, or one on more processes, sees the same ones.
    mine = range(
        state.step * recipe.batch + accelerator.process_index, last * recipe.batch, processes
    )
    batches = DataLoader(
        Pairs(scenes, config), recipe.batch // processes, sampler=mine, num_workers=machine.workers
    )

    make_folder(run)
    is_main = accelerator.is_main_process
    board = SummaryWriter(run / "curves", purge_step=state.step + 1) if is_main else None
    bar = tqdm(total=last, initial=state.step, unit="step", disable=not is_main, mininterval=1)
    began, saved = time.monotonic() - state.seconds, time.monotonic()
    budget = 60 * machine.minutes if machine.minutes else float("inf")
    with bar:
        for batch in batches if state.seconds < budget else ():
            photo, lights, truth, foreground = (tensor.to(accelerator.device) for tensor in batch)
            rate = recipe.learning_rate * recipe.decay ** (state.step // epoch_steps)
            optimizer.param_groups[0]["lr"] = rate
            seen = state.step * recipe.batch
            structure = min(max(seen / recipe.warmup - 1, 0), 1) if recipe.warmup else 1
            relit, estimate = model(photo, lights)
            light = losses.light_loss(estimate, network.embed(lights), recipe.light_loss)
            terms = losses.total_loss(relit * foreground, truth, light, features, structure)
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
                bar.set_postfix(loss=f"{terms['total'].item():.1f}", refresh=False)
                for name, value in {**terms, "rate": rate}.items():
                    board.add_scalar(f"train/{name}", value, state.step)
            if is_end or time.monotonic() - saved > _SAVE_SECONDS:
                state = replace(
                    state, weights=network.state_dict(), optimizer=adam.state_dict()["state"]
                )
                if is_main:
                    state.save(run / FILE_NAME)
                saved = time.monotonic()
            if board and (is_end or state.step % epoch_steps == 0):
                _log_validation(board, network, held_out, scenes, config, state.step)
            if is_end:
                break
    if board:
        board.close()
    accelerator.wait_for_everyone()
    accelerator.end_training()
    return state, processes


@torch.no_grad()
def validate(
    network: Relighter, scenes: Sequence[Scene], config: Config
) -> tuple[dict[str, float], Tensor]:
    """MSE and DSSIM on fixed pairs, and a (3, H, W) picture: photos, results and truths."""
    recipe = replace(config.recipe, seed=_VALIDATION_SEED, pairs=0)
    pairs, device = Pairs(scenes, replace(config, recipe=recipe)), network.luminance.device
    was_training, errors, picture = network.training, [], None
    network.eval()
    for batch in DataLoader(pairs, recipe.batch, sampler=range(max(recipe.validation, 1))):
        photo, lights, truth, foreground = (tensor.to(device) for tensor in batch)
        relit = network(photo, lights)[0].float() * foreground
        maps = (relit - truth) ** 2, losses.dssim(relit, truth)
        errors.append(torch.stack([errors.mean((1, 2, 3)) for errors in maps], dim=1))
        if picture is None:
            picture = torch.cat(list(torch.cat([photo, relit, truth], dim=2)[:_PICTURED]), dim=2)
    network.train(was_training)
    assert picture is not None
    return dict(zip(("mse", "dssim"), torch.cat(errors).mean(0).tolist(), strict=True)), picture


def _log_validation(
    board: SummaryWriter,
    network: Relighter,
    held_out: Sequence[Scene],
    scenes: Sequence[Scene],
    config: Config,
    step: int,
) -> None:
    """A set of very few people may have none held out; the curves then say so in their name."""
    scores, picture = validate(network, held_out or scenes, config)
    split = "val" if held_out else "train"
    for name, value in scores.items():
        board.add_scalar(f"{split}/{name}", value, step)
    board.add_image(f"{split}/photo, result, truth", picture, step)
    board.flush()


def _starting_point(run: Path, config: Config) -> Checkpoint:
    if not (run / FILE_NAME).exists():
        torch.manual_seed(config.recipe.seed)
        return Checkpoint(config, 0, 0.0, Relighter(config.shape).state_dict(), {})
    state = Checkpoint.load(run)
    old = state.config.flat() | {"epochs": config.recipe.epochs}  # a run may be lengthened
    check_unchanged(old, config.flat(), f"{run} was trained")
    return replace(state, config=config)
