"""Named configurations. Every default is the paper's."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from facelight.errors import SettingError
from facelight.face.geometry import HEAD_BOX_CM
from facelight.lighting.checks import check_names


@dataclass(frozen=True)
class Shape:
    """The network. widths and blocks: the encoder's four stages, which the decoder mirrors.

    span: the cm that the picture covers. A small network learns faster on the face alone.
    answer: `pixels`, the relit picture, or `maps`, which relight the photo itself.
    embedding: `sinusoidal` (eq. 1) of the 7-tuple times `embedding_scale`; or, to compare it
        with, `harmonic` for pixels and `plain` for maps.
    """

    size: int = 512
    span: float = HEAD_BOX_CM
    widths: tuple[int, ...] = (16, 32, 64, 128)
    blocks: tuple[int, ...] = (3, 4, 6, 3)
    light_widths: tuple[int, ...] = (32, 128, 512)
    embedding: str = "sinusoidal"
    embedding_scale: float = 1.0
    cross_attention: bool = True
    answer: str = "pixels"

    def __post_init__(self) -> None:
        check_names([self.answer], ["pixels", "maps"], "answer")
        other = "plain" if self.answer == "maps" else "harmonic"
        check_names([self.embedding], ["sinusoidal", other], "embedding")
        _require(self.size % 32 == 0 and 64 <= self.size <= 2048, "size is 64, 96, 128 ... 2048")
        _require(20 <= self.span <= HEAD_BOX_CM, f"span is 20 to {HEAD_BOX_CM:g}")
        _require(len(self.blocks) == 4 and min(self.blocks) > 0, "blocks is four counts")
        for name, count in (("widths", 4), ("light_widths", 3)):
            widths = getattr(self, name)
            is_valid = len(widths) == count and all(w > 0 and w % 4 == 0 for w in widths)
            _require(is_valid, f"{name} is {count} multiples of 4")


@dataclass(frozen=True)
class Recipe:
    """The training. batch counts the samples of all processes together.

    epoch: samples between decays of the learning rate.
    pairs: how many different ones there are; 0 makes each anew.
    warmup: samples that come first with no DSSIM, which then fades in over as many again.
        Without it a short run settles on black, DSSIM's best guess at a colour.
    lights: `paper` aims only at lights in the paper's volume, `all` at every one.
    cooldown: the share of the run, at its end, over which the learning rate falls to 0.
    """

    learning_rate: float = 1e-5
    decay: float = 0.9
    l2: float = 0.01
    batch: int = 8
    epochs: int = 30
    epoch: int = 21_000
    pairs: int = 0
    warmup: int = 0
    validation: int = 3000
    light_loss: str = "cosine"
    features: str = "vgg19"
    colors: bool = True
    lights: str = "paper"
    seed: int = 0
    optimizer: str = "adam"
    cooldown: float = 0.0

    def __post_init__(self) -> None:
        check_names([self.optimizer], ["adam", "muon"], "optimizer")
        _require(0 <= self.cooldown <= 1, "cooldown is 0 to 1")
        check_names([self.light_loss], ["cosine", "mse"], "light_loss")
        check_names([self.features], ["vgg19", "resnet18", "none"], "features")
        check_names([self.lights], ["paper", "all"], "lights")
        _require(0 < self.learning_rate < 1 and 0 < self.decay <= 1, "rates lie between 0 and 1")
        _require(2 <= self.batch <= self.epoch, "batch is at least 2, and at most an epoch")
        _require(self.epochs > 0, "epochs is at least 1")
        _require(
            all(x >= 0 for x in (self.l2, self.pairs, self.warmup, self.validation, self.seed)),
            "nothing is negative",
        )


@dataclass(frozen=True)
class Config:
    shape: Shape = field(default_factory=Shape)
    recipe: Recipe = field(default_factory=Recipe)

    def flat(self) -> dict[str, Any]:
        return asdict(self.shape) | asdict(self.recipe)

    def changed(self, settings: Mapping[str, Any]) -> Self:
        """With values as JSON or the command line gives them."""
        old = self.flat()
        check_names(settings, old, "setting")
        new = {name: _like(old[name], name, value) for name, value in settings.items()}
        shape, recipe = (
            {f.name: new[f.name] for f in fields(p) if f.name in new} for p in (Shape, Recipe)
        )
        return replace(
            self, shape=replace(self.shape, **shape), recipe=replace(self.recipe, **recipe)
        )


def _like(example: Any, name: str, value: Any) -> Any:
    try:
        if isinstance(example, tuple):
            return tuple(map(int, value.split(",") if isinstance(value, str) else value))
        if isinstance(example, bool):
            return {"true": True, "false": False}[str(value).lower()]
        return type(example)(value)
    except (KeyError, ValueError, TypeError):
        form = ",".join(map(str, example)) if isinstance(example, tuple) else example
        raise SettingError(f"{name} takes a value such as {form}, got {value!r}") from None


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise SettingError(f"a setting is out of range: {rule}")


CONFIGS = {
    "paper": Config(),
    # Learns something in minutes on one core, which is too short a time to learn colours too.
    "small": Config(
        Shape(64, widths=(16, 24, 32, 32), blocks=(1, 1, 1, 1), light_widths=(8, 32, 128)),
        Recipe(
            learning_rate=3e-3,
            epochs=15,
            epoch=320,
            warmup=2000,
            validation=64,
            colors=False,
            features="none",
        ),
    ),
    "fast": Config(
        Shape(
            128,
            span=32.0,
            widths=(24, 48, 80, 128),
            blocks=(1, 1, 1, 1),
            light_widths=(16, 32, 48),
            embedding_scale=3.0,
            answer="maps",
        ),
        Recipe(
            learning_rate=2e-3,
            decay=1.0,
            l2=0.02,
            epochs=20,
            epoch=4000,
            validation=128,
            features="none",
            lights="all",
            optimizer="muon",
            cooldown=0.6,
        ),
    ),
}


def config_named(name: str) -> Config:
    check_names([name], CONFIGS, "configuration")
    return CONFIGS[name]
