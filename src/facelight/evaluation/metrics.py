"""How far a relit face is from the real photo."""

import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from io import StringIO

import cv2
import numpy as np
from skimage.metrics import structural_similarity
from skimage.transform import downscale_local_mean

from facelight.arrays import Floats, Indices, Pixels
from facelight.errors import ReadError, SetupError
from facelight.media.color import linear_to_srgb, srgb_to_linear

_MARGIN = 8  # pixels round the mask, for SSIM's window
_GAINS = 2 ** np.linspace(-5, 3, 81)
_LPIPS_SIDE = 256


class Comparison:
    """The face of two (H, W, 3) uint8 sRGB pictures, after the one exposure change that fits best.

    Flashes differ in power, hence the fit. The pictures are halved, or sensor noise in the
    shadows would swamp DSSIM. result, truth: (h, w, C) in [0, 1], grey if the truth is.
    """

    def __init__(self, result: Pixels, truth: Pixels, mask: Indices) -> None:
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        if min(width, height) < 16:
            raise ReadError("the face or mask is under 16 pixels a side")
        rows = slice(max(top - _MARGIN, 0), top + height + _MARGIN)
        box = rows, slice(max(left - _MARGIN, 0), left + width + _MARGIN)
        is_grey = (truth[box] == truth[box][..., :1]).all()

        def halved(image: Pixels) -> Floats:
            image = image[box].mean(-1, keepdims=True) if is_grey else image[box]
            return downscale_local_mean(image / 255, (2, 2, 1))

        self.truth, linear = halved(truth), srgb_to_linear(halved(result))
        self.mask = downscale_local_mean(mask[box].astype(float), 2) == 1
        sample, wanted = linear[self.mask][::3], self.truth[self.mask][::3]
        gain = min(_GAINS, key=lambda g: np.mean((_encoded(sample * g) - wanted) ** 2))
        self.result = _encoded(linear * gain)

    @property
    def mse(self) -> float:
        return float(np.mean((self.result - self.truth)[self.mask] ** 2))

    @property
    def dssim(self) -> float:
        _, ssim = structural_similarity(
            self.result,
            self.truth,
            data_range=1,
            gaussian_weights=True,
            use_sample_covariance=False,
            channel_axis=2,
            full=True,
        )
        return float((1 - ssim[self.mask].mean()) / 2)


def load_lpips() -> Callable[[Comparison], float]:
    """LPIPS on AlexNet (Zhang et al., 2018), from its authors' package and the official weights."""
    try:
        import lpips
        import torch

        with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
            network = lpips.LPIPS(net="alex", verbose=False)
    except ModuleNotFoundError as error:
        raise SetupError("the lpips extra is not installed") from error
    except Exception as error:
        raise SetupError(f"its official weights cannot be loaded ({error})") from error

    def distance(pair: Comparison) -> float:
        faces = (
            np.broadcast_to(x * pair.mask[..., None], (*pair.mask.shape, 3))
            for x in (pair.result, pair.truth)
        )
        sized = (cv2.resize(face.astype(np.float32), (_LPIPS_SIDE, _LPIPS_SIDE)) for face in faces)
        with torch.no_grad():
            return float(network(*(torch.tensor(x).permute(2, 0, 1)[None] * 2 - 1 for x in sized)))

    return distance


def _encoded(linear: Floats) -> Floats:
    return linear_to_srgb(linear.clip(0, 1))
