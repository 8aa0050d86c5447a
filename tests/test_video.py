import re
import sys
import time
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from flicker import flicker, noisy
from made_up import difference
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import facelight
from facelight import Light
from facelight.media.clips import open_clip
from facelight.media.frames import Box
from facelight.media.pictures import Picture

FACE = np.s_[96:160, 112:176]
ONE = 65536


@pytest.fixture(scope="module")
def frame(astronaut):
    return astronaut[:256, 80:400].copy()


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_clip(path, frames, times=None, sound=None, matrix=None, form="yuv420p", **tags):
    with av.open(path, "w") as container:
        container.metadata["location"] = "+12.3456+012.3456/"
        video = container.add_stream("libx264", 25, {"crf": "8", "preset": "ultrafast"})
        codec = video.codec_context
        (codec.height, codec.width, _), codec.pix_fmt = frames[0].shape, form
        codec.time_base = Fraction(1, 1000)
        for name, value in tags.items():
            setattr(codec, name, value)
        video.set_display_matrix(matrix)
        audio = sound and container.add_stream(sound, 48000, layout="mono")
        space = "ITU709" if tags.get("colorspace") == 1 else "ITU601"
        for pixels, time_ms in zip(frames, times or range(0, 10**6, 40), strict=False):
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24").reformat(
                format=form, dst_colorspace=space, dst_color_range=tags.get("color_range", 1)
            )
            picture.pts, picture.time_base = time_ms, Fraction(1, 1000)
            container.mux(video.encode(picture))
        container.mux(video.encode(None))
        if audio:
            tone = av.AudioFrame.from_ndarray(
                np.sin(np.arange(14400, dtype="f") / 20)[None] / 2, "fltp", "mono"
            )
            tone.sample_rate, tone.pts = 48000, 0
            container.mux([*audio.encode(tone), *audio.encode(None)])


def pictures(path):
    with open_clip(path) as clip:
        return [item for item in clip if isinstance(item, Picture)]


def test_a_still_face_with_noise_does_not_flicker(frame, engine):
    stream, frames = facelight.Stream("rembrandt", engine=engine), list(noisy(frame, 45, 3))
    relit = [np.asarray(stream.relight(x)) for x in frames]
    assert flicker([x[FACE] for x in relit]) <= 1.5 * flicker([x[FACE] for x in frames])
    assert difference(relit[-1][FACE], frames[-1][FACE]) > 10


def test_the_light_does_not_trail_a_moving_head(astronaut):
    stream = facelight.Stream("split")
    for left in range(140, 44, -6):
        moved = astronaut[:256, left : left + 320]
        relit = np.asarray(stream.relight(moved))
    alone, face = np.asarray(facelight.relight(moved, "split")), np.s_[96:160, 142:206]
    assert difference(relit[face], alone[face]) < 0.6 * difference(
        np.roll(alone, 3, 1)[face], alone[face]
    )


def test_a_swaying_body_has_no_seam_under_the_head(astronaut):
    stream, steps = facelight.Stream("split"), []
    for number in range(12):
        turn = cv2.getRotationMatrix2D((224, 400), 2 * number, 1)
        (change,), _ = stream.follow(
            facelight.Photo(cv2.warpAffine(astronaut, turn, (512, 512))), None
        )
        head = change.canvas.head.box
        across = Box(head.left + 20, head.bottom - 1, head.right - 20, head.bottom + 1)
        steps.append(difference(*change.canvas.sample(change.gain, change.body_gain, across)))
    assert max(steps) < 0.008


def test_a_cut_starts_afresh_and_a_frame_with_no_face_is_untouched(frame, astronaut):
    stream, other, empty = (
        facelight.Stream(background=-1),
        frame[:, ::-1] // 2,
        astronaut[256:, :320],
    )
    for _ in range(3):
        stream.relight(frame)
    assert_array_equal(stream.relight(empty), empty)
    assert_array_equal(stream.relight(other), facelight.Stream(background=-1).relight(other))


def test_a_face_that_is_lost_or_found_fades(frame):
    hidden = frame.copy()
    hidden[70:185, 95:195] = cv2.blur(frame, (61, 61))[70:185, 95:195]
    stream, corner = facelight.Stream(background=-2), np.s_[:40, 280:]
    frames = [frame] * 2 + [hidden] * 14 + [frame] * 16
    dimming = [1 - np.asarray(stream.relight(x))[corner].mean() / x[corner].mean() for x in frames]
    assert dimming[0] > 0.4 and dimming[15] == 0 and dimming[-1] == pytest.approx(dimming[0])
    assert np.abs(np.diff(dimming)).max() < 0.25 * dimming[0]


def test_one_face_of_two_is_followed(pair):
    stream = facelight.Stream("split", face=1)
    for _ in range(3):
        relit = np.asarray(stream.relight(pair))
    assert_array_equal(relit[:200, :300], pair[:200, :300])
    assert stream.faces == 1 and difference(relit[95:160, 545:605], pair[95:160, 545:605]) > 10


def test_sound_variable_times_and_tags_are_kept(frame, run):
    times = [0, 33, 70, 200, 210, 300]
    make_clip("in.mov", [frame] * 6, times, "aac", colorspace=1, color_primaries=1, color_trc=1)
    assert "relit 6 of 6 frames" in run("relight", "in.mov", "-o", "out.mp4")
    relit = pictures("out.mp4")
    assert_allclose([1000 * x.seconds for x in relit], times, atol=0.01)
    assert (
        relit[0].frame.colorspace,
        relit[0].frame.color_primaries,
        relit[0].frame.color_trc,
    ) == (1, 1, 1)
    with av.open("in.mov") as before, av.open("out.mp4") as after:
        old, new = ([(p.pts, bytes(p)) for p in c.demux(audio=0)] for c in (before, after))
        assert old == new and after.metadata["location"] == before.metadata["location"]
    run("relight", "in.mov", "-o", "bare.mp4", "--strip-metadata")
    with av.open("bare.mp4") as bare:
        assert "location" not in bare.metadata


@pytest.mark.parametrize(
    "codec, out", [("mp2", "a.mp4"), ("pcm_s16le", "a.mp4"), ("flac", "a.mov")]
)
def test_sound_that_players_lack_becomes_aac(frame, run, codec, out):
    make_clip("in.mkv", [frame] * 4, sound=codec)
    run("relight", "in.mkv", "-o", out)
    with av.open(out) as container:
        samples = np.hstack([x.to_ndarray() for x in container.decode(audio=0)])
        assert container.streams.audio[0].codec_context.name == "aac"
    assert samples.shape[1] == pytest.approx(14400, abs=2500) and samples.std() > 0.3


@pytest.mark.parametrize(
    "form, tags",
    [
        ("yuv420p", {}),
        ("yuv420p", {"colorspace": 1}),
        ("yuv444p", {"colorspace": 6, "color_range": 2}),
        ("yuv422p10le", {"colorspace": 1}),
    ],
)
def test_colours_come_out_as_the_librarys(frame, run, form, tags):
    make_clip("in.mp4", [frame] * 2, form=form, **tags)
    run("relight", "in.mp4", "-o", "out.mp4", "--light", "azimuth=-40,color=#80ff80")
    before, after = (pictures(name)[0] for name in ("in.mp4", "out.mp4"))
    wanted = np.asarray(facelight.Stream([Light(-40, color="#80ff80")]).relight(before.rgb))
    step = np.iinfo(wanted.dtype).max / 255
    assert after.frame.format.name == before.frame.format.name
    assert difference(before.rgb / step, frame) < 3
    assert_allclose(*(x[FACE].mean((0, 1)) / step for x in (after.rgb, wanted)), atol=1.5)


@pytest.mark.parametrize(
    "a, b, c, d, stored",
    [
        (0, ONE, -ONE, 0, lambda x: np.rot90(x)),
        (0, -ONE, ONE, 0, lambda x: np.rot90(x, -1)),
        (-ONE, 0, 0, ONE, lambda x: x[:, ::-1]),
        (0, ONE, ONE, 0, lambda x: x.swapaxes(0, 1)),
    ],
)
def test_left_is_the_viewers_left_and_the_rotation_is_kept(frame, run, a, b, c, d, stored):
    matrix = (a, b, 0, c, d, 0, 0, 0, 2**30)
    make_clip("in.mp4", [stored(frame)] * 2, matrix=matrix)
    run("relight", "in.mp4", "-o", "out.mp4", "--preset", "split")
    relit = pictures("out.mp4")[0]
    assert relit.display_matrix == matrix
    assert difference(relit.rgb, facelight.relight(frame, "split")) < 5


def test_clips_that_cannot_be_used_leave_nothing(frame, astronaut, refuse):
    make_clip("hdr.mp4", [frame], form="yuv420p10le", color_trc=18)
    make_clip("flag.mp4", [astronaut[:100, :100]] * 3)
    make_clip("good.mp4", [frame] * 9)
    Path("cut.mp4").write_bytes(Path("good.mp4").read_bytes()[:9000])
    Path("list.mp4").write_text("ffconcat version 1.0\nfile good.mp4\n")
    before = set(Path().iterdir())
    causes = {
        "hdr": "HDR (HLG)",
        "flag": "no face",
        "cut": "damaged",
        "list": "not a clip",
        "no": "no such",
    }
    for name, cause in causes.items():
        assert cause in refuse("relight", f"{name}.mp4", "-o", "out.mp4")
    assert "must end in" in refuse("relight", "good.mp4", "-o", "out.jpg")
    assert "--overwrite" in refuse("relight", "good.mp4", "-o", "flag.mp4")
    assert set(Path().iterdir()) == before


def test_a_clip_is_normalised(frame, run):
    make_clip("in.mp4", [frame] * 3, sound="aac")
    run("normalize", "in.mp4", "-o", "out.mp4", "--method", "uniform")
    crops = pictures("out.mp4")
    assert len(crops) == 3
    assert difference(crops[0].rgb, facelight.normalize(frame, method="uniform")) < 8


@pytest.mark.parametrize("suffix", ["gif", "mp4"])
def test_a_light_circles_a_still(frame, run, suffix):
    Image.fromarray(frame[:255]).save("in.png")
    run("relight", "in.png", "-o", f"out.{suffix}", "--seconds=1", "--light=azimuth=-60")
    with av.open(f"out.{suffix}") as container:
        frames = [x.to_ndarray(format="rgb24") for x in container.decode(video=0)]
    leans = [x[115:140, 110:130].mean() / x[115:140, 160:180].mean() for x in frames]
    assert len(frames) == 25 and leans[0] > 1.5 * leans[12] and leans[24] > 1.5 * leans[12]


def test_the_camera_drops_frames_and_does_not_lag(frame, run, monkeypatch):
    sent = []

    class Slow:
        device = "a stand-in"

        def __init__(self, width, height, _):
            assert (height, width) == frame.shape[:2]

        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        def send(self, pixels):
            sent.append(pixels)
            time.sleep(0.15)

    monkeypatch.setitem(sys.modules, "pyvirtualcam", SimpleNamespace(Camera=Slow))
    frames = [frame.copy() for _ in range(40)]
    frames[-1][:16, :16] = 0, 255, 0
    make_clip("in.mp4", frames)
    shown, taken = map(
        int, re.findall(r"\d+", run("camera", "in.mp4", "--virtual", "--preset=split"))
    )
    assert taken == 40 and shown == len(sent) < 15
    assert sent[-1][8, 8, 1] > 240 and difference(sent[-1][FACE], frame[FACE]) > 10


def test_a_camera_that_is_not_there(refuse):
    assert "cannot open camera 93" in refuse("camera", "93", "--no-browser")
