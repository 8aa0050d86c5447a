"""A checkpoint as an ONNX model that `--model` takes."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from facelight.engines.model import METADATA_KEY, MODEL_VERSION, onnx_session
from facelight.errors import WriteError
from facelight.media.files import write_atomically
from facelight.training.checkpoint import Checkpoint
from facelight.training.network import Relighter

_TOLERANCE = 1e-3  # a quarter of an 8-bit step


class _ImageOnly(nn.Module):
    """Without its second output, the lighting network's decoder is left out of the graph."""

    def __init__(self, network: Relighter) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, light: Tensor) -> Tensor:
        return self.network(image, light)[0]


def export(checkpoint: Checkpoint, path: Path) -> float:
    """Returns the largest difference between ONNX Runtime's result and torch's."""
    network, size = _ImageOnly(checkpoint.network()).eval(), checkpoint.config.shape.size
    generator = torch.Generator().manual_seed(0)
    traced, *trials = (
        (torch.rand(1, 3, size, size, generator=generator), torch.rand(1, 7, generator=generator))
        for _ in range(4)
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network, traced, input_names=["image", "light"], output_names=["relit"], verbose=False
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of whoever exported it
    facts = {"version": MODEL_VERSION, "step": checkpoint.step, "config": checkpoint.config.flat()}
    model.metadata_props.add(key=METADATA_KEY, value=json.dumps(facts))
    data = model.SerializeToString()

    session, differences = onnx_session(data), []
    for image, light in trials:
        (relit,) = session.run(None, {"image": image.numpy(), "light": light.numpy()})
        differences.append(np.abs(relit - network(image, light).detach().numpy()).max())
    if not (difference := float(np.max(differences))) <= _TOLERANCE:
        raise WriteError(
            f"cannot write {path}: it differs from torch's network by {difference:.2g}"
        )
    write_atomically(path, data)
    return difference
