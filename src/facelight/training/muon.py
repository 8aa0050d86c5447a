"""Muon (Jordan et al., 2024) for convolutions, and AdamW for the rest.

torch's own Muon takes only matrices, and works in bfloat16, which most processors lack.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SECOND_MOMENTUM = 0.93, 0.99
_FAINTEST = 0.003
_LEAST_SIDE = 16  # a thinner layer is an input or an output, which does better with Adam
_ADAM_SHARE = 0.3  # of the learning rate
_LIKE_ADAM = 0.2  # the root mean square of Adam's steps, so that both share one learning rate


def orthogonalized(matrix: Tensor) -> Tensor:
    """U V^T, where the matrix is U S V^T, but for its faintest directions."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-20)
    squares, axes = torch.linalg.eigh(matrix @ matrix.T)
    return (axes * (squares + _FAINTEST**2).rsqrt()) @ axes.T @ matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        # Each batch counts the same, so that a freak one does not steer the next dozen steps.
        norm = torch.nn.utils.get_total_norm([p.grad for p in group["params"]]) + 1e-12
        for parameter in group["params"]:
            state, gradient = self.state[parameter], parameter.grad / norm
            is_matrix = min(len(parameter), parameter[0].numel()) >= _LEAST_SIDE
            if not state:
                state |= {"step": torch.zeros(()), "mean": torch.zeros_like(parameter)}
                state |= {} if is_matrix else {"square": torch.zeros_like(parameter)}
            state["step"] += 1
            mean, steps = state["mean"].lerp_(gradient, 1 - _MOMENTUM), state["step"].item()
            if is_matrix:
                ahead = gradient.lerp(mean, _MOMENTUM).flatten(1)
                change = orthogonalized(ahead.nan_to_num()) * (_LIKE_ADAM * max(ahead.shape) ** 0.5)
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
            else:
                square = state["square"].lerp_(gradient * gradient, 1 - _SECOND_MOMENTUM)
                spread = (square / (1 - _SECOND_MOMENTUM**steps)).sqrt() + 1e-9
                change = mean * (_ADAM_SHARE / (1 - _MOMENTUM**steps)) / spread
            parameter.sub_(change.reshape(parameter.shape), alpha=group["lr"])
