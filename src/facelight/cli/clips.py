"""What `relight` and `normalize` do with a clip."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from facelight.cli import options
from facelight.cli.output import printable

if TYPE_CHECKING:
    from facelight.media.clips import Clip


def run(
    source: Path,
    output: Path,
    verb: str,
    work: "Callable[[Clip, Callable[[], object]], tuple[int, int]]",
) -> int:
    from facelight.media.clips import check_clip_name, open_clip

    check_clip_name(output)
    with open_clip(source) as clip, options.progress(clip.frames, "frame") as bar:
        frames, faces = work(clip, bar.update)
    rest = f"; {frames - faces} had no face" * (faces < frames)
    print(f"{verb} {faces} of {frames} frames into {printable(output)}{rest}")
    return 0
