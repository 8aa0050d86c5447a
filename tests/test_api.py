import multiprocessing
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from inputs import save_clip, swaying
from numpy.testing import assert_array_equal
from PIL import Image

import facelight

ROOT = Path(__file__).parent.parent


def test_public_names():
    errors = {"Facelight", "NoFace", "Read", "Setting", "Setup", "TooLarge", "Write"}
    names = {"Light", "Look", "Photo", "Portrait", "analyze", "relight", "Normalized", "normalize"}
    names.add("Stream")
    assert set(facelight.__all__) == names | {f"{name}Error" for name in errors}
    assert all(getattr(facelight, name) for name in facelight.__all__)


def test_a_path_a_pil_image_and_an_array_give_one_result(photo, astronaut, portrait):
    with Image.open(photo) as image:
        for source in (photo, str(photo), image, astronaut):
            assert_array_equal(facelight.relight(source, "split"), portrait.relight("split"))


@pytest.mark.parametrize("dtype, white", [("u2", 65535), ("f4", 1), ("f8", 1)])
def test_the_result_has_the_inputs_dtype(astronaut, portrait, dtype, white):
    source = (astronaut / 255 * white).astype(dtype)
    deep = facelight.analyze(source)
    result = np.asarray(deep.relight("loop"))
    assert result.dtype == dtype
    assert np.abs(result / white * 255 - np.asarray(portrait.relight("loop"))).mean() < 0.5
    assert_array_equal(deep.relight([], ambient=0, keep=1), source)


def test_changing_the_array_afterwards_changes_nothing(astronaut, portrait):
    source = astronaut.copy()
    analysed = facelight.analyze(source)
    source[:] = 0
    assert_array_equal(analysed.relight("loop"), portrait.relight("loop"))


@pytest.mark.parametrize(
    "source",
    [None, b"photo", np.zeros((3, 64, 64), "u1"), np.zeros((8, 8, 3), int), np.full((8, 8), 9.0)],
)
def test_what_is_no_image_is_refused(source):
    with pytest.raises(facelight.ReadError, match="expected"):
        facelight.analyze(source)


def test_threads_may_relight_at_once(astronaut, portrait):
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(facelight.relight, [astronaut] * 8):
            assert_array_equal(result, portrait.relight())


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_may_relight(astronaut):
    expected = facelight.relight(astronaut)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(facelight.relight, [astronaut]).get(60), expected)


def loaded_by(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    done = subprocess.run(
        [sys.executable, "-c", f"{report}\n{code}"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return set(done.stdout.split())


def test_help_loads_no_model_or_runtime():
    loaded = loaded_by("from facelight.cli import main; main(['--help'])")
    assert "facelight.cli" in loaded
    assert not loaded & {"numpy", "cv2", "ai_edge_litert", "onnxruntime", "torch"}


def test_relighting_is_silent_and_needs_no_extra(photo):
    loaded = loaded_by("import facelight; facelight.relight('in.png').save('out.jpg')")
    assert not loaded & {"torch", "bpy", "scipy", "skimage", "matplotlib", "ray", "av", "fastapi"}


@pytest.mark.parametrize(
    "page", ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/*.md"))]
)
def test_the_docs_examples_run_and_their_links_hold(page, photo, astronaut):
    Image.fromarray(astronaut).save("me.jpg")
    text, names = (ROOT / page).read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert ((ROOT / page).parent / link).exists()


def test_the_docs_commands_run_one_after_another(photo, astronaut, run):
    for name in ("me", "reference", "shoot/a", "team/a"):
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(astronaut).save(f"{name}.jpg")
    for name in ("crops/a", "gallery/eileen/a", "probes/a"):
        Path(name).parent.mkdir(parents=True)
        facelight.normalize(astronaut, method="none").save(f"{name}.png")
    cv2.imwrite("park.hdr", np.ones((8, 16, 3), np.float32))
    save_clip(swaying(astronaut, 3, (480, 270)), "clip.mov")
    pages = [
        "README.md",
        *(f"docs/{x}.md" for x in ("relighting", "files", "video", "recognition")),
    ]
    text = "".join((ROOT / page).read_text(encoding="utf-8") for page in pages)
    lines = re.findall(r"^facelight ((?:relight|normalize|inspect|identify) [^>\n]*)", text, re.M)
    assert len(lines) > 12
    for words in (shlex.split(line, comments=True) for line in lines if "--ray" not in line):
        run(*words)
        assert "-o" not in words or Path(words[words.index("-o") + 1]).exists()
