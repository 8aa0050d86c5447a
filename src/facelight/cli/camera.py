"""Relight a webcam as it runs, to a preview in the browser or to a virtual camera."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from facelight.cli import lights, options, studio
from facelight.errors import SetupError

if TYPE_CHECKING:
    from facelight.arrays import Pixels

_VIRTUAL_RATE = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", default="0", help="a camera's number (default: 0), or a clip")
    add("--virtual", action="store_true", help="send it to a virtual camera, for calls")
    options.add_engine(parser)
    studio.add_page_arguments(parser)
    lights.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from facelight.jobs.camera import Camera
    from facelight.stream import Stream

    camera = Camera(args.source, Stream(lights.look_of(args), **options.engine_of(args)))
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        show = None
        for frame in camera:
            show = show or stack.enter_context(_virtual(frame) if args.virtual else _preview(args))
            show(frame)
    print(f"showed {camera.shown} of {camera.taken} frames")


@contextmanager
def _virtual(first: "Pixels") -> "Iterator[Callable[[Pixels], None]]":
    with options.needing("camera"):
        import pyvirtualcam
    try:
        device = pyvirtualcam.Camera(first.shape[1], first.shape[0], _VIRTUAL_RATE)
    except RuntimeError as error:
        raise SetupError(
            "cannot start a virtual camera; install OBS, or v4l2loopback on Linux"
        ) from error
    with device:
        print(f"choose {device.device} as the camera in your call; Ctrl-C stops", flush=True)
        yield device.send


@contextmanager
def _preview(args: argparse.Namespace) -> "Iterator[Callable[[Pixels], None]]":
    from facelight.studio.preview import previewing

    with previewing(args.port) as (address, show):
        studio.announce("the preview", address, args)
        yield show
