"""Clips, read and written a frame at a time, with everything but the picture left as it is."""

import itertools
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from facelight.errors import ReadError, WriteError
from facelight.media.color import check_not_hdr
from facelight.media.files import PathLike, reading, replacing
from facelight.media.formats import suffix_of
from facelight.media.photo import check_size
from facelight.media.pictures import Picture
from facelight.threads import usable_cores

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
# FFmpeg would also follow a playlist, to other files and to the network.
_READ = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf,flv", "protocol_whitelist": "none"}
_H264 = {"crf": "17", "preset": "veryfast"}
_PLAYABLE_SOUND = {
    "mp4": "aac|alac|mp3|e?ac3|opus|flac",
    "mov": "aac|alac|mp3|e?ac3|pcm_[suf].*",
    "matroska": "(?!pcm_(bluray|dvd)).*",
}
_AAC_BITS = 96_000  # a second, for each channel
_OF_THE_OLD_FILE = ("major_brand", "minor_version", "compatible_brands", "encoder", "duration")


@dataclass(frozen=True, eq=False)
class Clip:
    """An open clip. first: its first picture, which says how all are stored."""

    path: PathLike
    container: Any
    video: Any
    first: Picture
    _rest: Iterator[Any]

    def __iter__(self) -> Iterator[Any]:
        """Once only: `Picture`s, and the packets of its other streams, as they lie in the file."""
        return self._rest

    @property
    def frames(self) -> int | None:
        """About how many there are, if the file says."""
        seconds = (self.container.duration or 0) / av.time_base
        return self.video.frames or round(seconds * self.rate) or None

    @property
    def rate(self) -> Fraction:
        return self.video.guessed_rate or self.video.average_rate or Fraction(30)


@contextmanager
def open_clip(path: PathLike) -> Iterator[Clip]:
    with ExitStack() as stack:
        with reading(path):
            file = stack.enter_context(Path(path).open("rb"))
        try:
            container = stack.enter_context(av.open(file, container_options=_READ))
        except (av.FFmpegError, OSError) as error:
            raise ReadError(f"{path} is not a clip that facelight reads, or is damaged") from error
        video: Any = container.streams.best("video")
        if video is None or video.codec_context is None:
            raise ReadError(f"{path} has no video that facelight can decode")
        check_size(video.codec_context.width, video.codec_context.height, path)
        check_not_hdr(video.codec_context.color_trc, path)
        _use_all_cores(video.codec_context)
        items, before = _items(container, video, path), []
        for item in items:
            before.append(item)
            if isinstance(item, Picture):
                check_not_hdr(item.frame.color_trc, path)
                yield Clip(path, container, video, item, itertools.chain(before, items))
                return
        raise ReadError(f"{path} has no frames")


def _items(container: Any, video: Any, path: PathLike) -> Iterator[Any]:
    packets, first, last = 0, None, None
    step = max(round(1 / ((video.guessed_rate or 30) * video.time_base)), 1)
    # A broadcast stream's clock starts anywhere, which a player would show as a blank.
    start = Fraction((container.start_time or 0) * ("mpeg" in container.format.name), av.time_base)
    try:
        for packet in container.demux():
            if start and packet.pts is not None:
                packet.pts -= (ticks := int(start / packet.time_base))
                packet.dts = None if packet.dts is None else packet.dts - ticks
            if packet.stream is not video:
                if packet.size:
                    yield packet
                continue
            packets += packet.size > 0
            for frame in packet.decode():
                if frame.pts is None or (last is not None and frame.pts <= last):
                    frame.pts = 0 if last is None else last + step
                frame.time_base, frame.duration, last = (
                    video.time_base,
                    frame.duration or step,
                    frame.pts,
                )
                picture = Picture.of(frame, first)
                first = first or picture
                yield picture
    except av.FFmpegError as error:
        raise ReadError(f"{path} is cut off or damaged") from error
    if packets < len(video.index_entries) and "mov" in container.format.name:
        raise ReadError(f"{path} is cut off or damaged")


def check_clip_name(path: PathLike) -> None:
    if suffix_of(path) not in _CONTAINERS:
        raise WriteError(f"cannot write {path}: a clip's name must end in .mp4, .mov or .mkv")


class ClipWriter:
    """H.264, stored like `example`; and the sound, subtitles and tags of `like`, if given."""

    def __init__(
        self, container: Any, example: Picture, rate: Fraction, like: Clip | None, tagged: bool
    ) -> None:
        self._container, frame = container, example.frame
        self._video = video = container.add_stream("libx264", rate, _H264)
        codec = video.codec_context
        codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, frame.format.name
        video.time_base = codec.time_base = frame.time_base
        _use_all_cores(codec)
        for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
            setattr(codec, tag, getattr(frame, tag))
        video.set_display_matrix(example.display_matrix)
        self._durations: dict[int, int] = {}
        self._others: dict[int, Any] = {}
        self._encoded: set[int] = set()
        if like is None:
            return
        if like.video.sample_aspect_ratio and frame.width == like.first.frame.width:
            codec.sample_aspect_ratio = like.video.sample_aspect_ratio
        for stream in (*like.container.streams.audio, *like.container.streams.subtitles):
            self._carry(stream)
        if tagged:
            container.metadata.update(_tags(like.container))
            for index, stream in {like.video.index: video, **self._others}.items():
                stream.metadata.update(_tags(like.container.streams[index]))

    def write(self, item: Any) -> None:
        """A `Picture`, or a packet of the clip that this is like."""
        if isinstance(item, Picture):
            item.frame.pict_type = av.video.frame.PictureType.NONE
            self._durations[item.frame.pts] = item.frame.duration
            self._mux_video(item.frame)
        elif (index := item.stream.index) in self._encoded:
            for frame in item.decode():
                self._container.mux(self._others[index].encode(frame))
        elif index in self._others:
            item.stream = self._others[index]
            self._container.mux(item)

    def finish(self) -> None:
        self._mux_video(None)
        for index in self._encoded:
            self._container.mux(self._others[index].encode(None))

    def _mux_video(self, frame: Any) -> None:
        for packet in self._video.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._container.mux(packet)

    def _carry(self, stream: Any) -> None:
        container, codec = self._container, stream.codec_context
        if codec is None:
            return
        name = codec.codec.canonical_name
        fits = name in container.supported_codecs
        if stream.type == "audio":
            fits &= bool(re.fullmatch(_PLAYABLE_SOUND[container.format.name], name))
        if fits:
            self._others[stream.index] = container.add_stream_from_template(stream)
        elif stream.type == "audio":
            rate = codec.sample_rate if codec.sample_rate in (32_000, 44_100) else 48_000
            sound = container.add_stream("aac", rate, layout=f"{codec.channels}c")
            sound.codec_context.bit_rate = _AAC_BITS * codec.channels
            self._others[stream.index] = sound
            self._encoded.add(stream.index)


@contextmanager
def writing_clip(
    path: PathLike, example: Picture, rate: Fraction, like: Clip | None = None, tagged: bool = False
) -> Iterator[ClipWriter]:
    """The file appears, whole, when the block ends well."""
    check_clip_name(path)
    kind = _CONTAINERS[suffix_of(path)]
    is_apple = like is not None and any("." in key for key in like.container.metadata)
    flags = {"movflags": "use_metadata_tags"} if is_apple and kind != "matroska" else {}
    try:
        with (
            replacing(path) as file,
            av.open(file, "w", kind, container_options=flags) as container,
        ):
            writer = ClipWriter(container, example, rate, like, tagged)
            yield writer
            writer.finish()
    except av.FFmpegError as error:
        raise WriteError(f"cannot write {path}: {error.strerror}") from error


def _tags(owner: Any) -> dict[str, str]:
    return {k: v for k, v in owner.metadata.items() if k.lower() not in _OF_THE_OLD_FILE}


def _use_all_cores(codec: Any) -> None:
    codec.thread_type, codec.thread_count = "AUTO", usable_cores()
