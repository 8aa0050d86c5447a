"""Checkpoints: one safetensors file, so that loading one runs no code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from facelight.errors import ReadError
from facelight.media.files import reading, write_atomically
from facelight.training.config import Config, Shape
from facelight.training.fast import FastRelighter
from facelight.training.network import Relighter

CHECKPOINT_VERSION = 1
FILE_NAME = "checkpoint.safetensors"


def new_network(shape: Shape) -> Relighter | FastRelighter:
    return FastRelighter(shape) if shape.answer == "maps" else Relighter(shape)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """optimizer: its state for each parameter, by its number. seconds: of training so far."""

    config: Config
    step: int
    seconds: float
    weights: dict[str, Tensor]
    optimizer: dict[int, dict[str, Tensor]]

    def network(self) -> Relighter | FastRelighter:
        network = new_network(self.config.shape)
        try:
            network.load_state_dict(self.weights)
        except RuntimeError as error:
            raise ReadError("the checkpoint's weights do not fit its configuration") from error
        return network

    def save(self, path: Path) -> None:
        tensors = {f"network/{name}": tensor for name, tensor in self.weights.items()}
        for number, state in self.optimizer.items():
            tensors |= {f"optimizer/{number}/{name}": tensor for name, tensor in state.items()}
        facts = {"version": CHECKPOINT_VERSION, "step": self.step, "seconds": self.seconds}
        metadata = {"facelight": json.dumps(facts | {"config": self.config.flat()})}
        plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        write_atomically(path, safetensors.torch.save(plain, metadata))

    @classmethod
    def load(cls, path: Path) -> Self:
        """path: the file, or the folder of its run."""
        path = path / FILE_NAME if path.is_dir() else path
        weights: dict[str, Tensor] = {}
        optimizer: dict[int, dict[str, Tensor]] = {}
        try:
            with reading(path), path.open("rb"), safe_open(path, "pt") as file:
                facts: dict[str, Any] = json.loads(file.metadata()["facelight"])
                if facts["version"] != CHECKPOINT_VERSION:
                    raise ReadError(
                        f"{path} has version {facts['version']}; this reads {CHECKPOINT_VERSION}"
                    )
                for key in list(file.keys()):
                    part, *number, name = key.split("/")
                    owner = weights if part == "network" else optimizer.setdefault(int(*number), {})
                    owner[name] = file.get_tensor(key).clone()
            config = Config().changed(facts["config"])
            return cls(config, facts["step"], facts["seconds"], weights, optimizer)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ReadError(f"{path} is not a facelight checkpoint, or is damaged") from error
