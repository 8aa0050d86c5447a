"""A checkpoint as an ONNX model that `--model` takes."""

import base64
import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from facelight.engines import sight
from facelight.engines.runtime import LIGHTER_KEY, METADATA_KEY, MODEL_VERSIONS, Graph
from facelight.errors import WriteError
from facelight.media.files import write_atomically
from facelight.training.checkpoint import Checkpoint
from facelight.training.fast import FastRelighter, Read
from facelight.training.network import Relighter

_TOLERANCE = 1e-3  # a quarter of an 8-bit step; of a value above 1, that share of it


class _ImageOnly(nn.Module):
    """Without its second output, the lighting network's decoder is left out of the graph."""

    def __init__(self, network: Relighter) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, light: Tensor) -> Tensor:
        return self.network(image, light)[0]


@torch.no_grad()
def export(checkpoint: Checkpoint, path: Path) -> float:
    """Returns the largest difference between ONNX Runtime's result and torch's."""
    network, shape = checkpoint.network().eval(), checkpoint.config.shape
    generator, size = torch.Generator().manual_seed(0), (shape.size, shape.size)

    def noise(*sides: int) -> Tensor:
        return torch.rand(1, *sides, generator=generator)

    version, config = MODEL_VERSIONS[shape.answer], checkpoint.config.flat()
    facts = {
        METADATA_KEY: json.dumps({"version": version, "step": checkpoint.step, "config": config})
    }
    if isinstance(network, FastRelighter):
        looks = [{"planes": noise(sight.PLANES, *size)} for _ in range(3)]
        lights = [
            {"features": read.features, "context": read.context, "normals": read.normals}
            | {"points": noise(3, *size), "horizon": noise(1, *size), "light": noise(5)}
            for read in (network.reader(**look) for look in looks)
        ]
        lighter, first = _converted(network.lighter, lights, ["answer"], {})
        facts[LIGHTER_KEY] = base64.b64encode(lighter).decode()
        data, second = _converted(network.reader, looks, Read._fields, facts)
        difference = float(np.max([first, second]))
    else:
        trials = [{"image": noise(3, *size), "light": noise(7)} for _ in range(4)]
        data, difference = _converted(_ImageOnly(network).eval(), trials, ["relit"], facts)
    if not difference <= _TOLERANCE:
        raise WriteError(
            f"cannot write {path}: it differs from torch's network by {difference:.2g}"
        )
    write_atomically(path, data)
    return difference


def _converted(
    module: nn.Module,
    trials: list[dict[str, Tensor]],
    outputs: Sequence[str],
    metadata: dict[str, str],
) -> tuple[bytes, float]:
    """Traced on the first of the named inputs, and how far from torch it is on the others."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            tuple(trials[0].values()),
            input_names=list(trials[0]),
            output_names=list(outputs),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of whoever exported it
    for key, value in metadata.items():
        model.metadata_props.add(key=key, value=value)
    data = model.SerializeToString()

    graph, differences = Graph(data), []
    for trial in trials[1:]:
        wanted: Any = module(**trial)
        results = graph(**{name: value[0].numpy() for name, value in trial.items()})
        for got, truth in zip(results, [wanted] if len(results) == 1 else wanted, strict=True):
            differences.append(
                ((truth[0] - torch.tensor(got)).abs() / truth[0].abs().clamp(min=1)).max()
            )
    return data, torch.stack(differences).max().item()
