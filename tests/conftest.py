import cv2
import numpy as np
import pytest
import skimage.data
from browser import studio_process
from hypothesis import settings
from PIL import Image

import facelight
from facelight.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def astronaut():
    """NASA's public-domain portrait of Eileen Collins: 512 x 512, with the face at (224, 120)."""
    pixels = skimage.data.astronaut()
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session", params=["neural", "harmonic"])
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def close_up(astronaut):
    """Her head at three times the size, where eyes have catchlights."""
    return cv2.resize(astronaut[10:270, 95:355], None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="session")
def portrait(astronaut):
    return facelight.analyze(astronaut)


@pytest.fixture(scope="session")
def pair(astronaut):
    """The portrait beside its mirror image."""
    return np.hstack([astronaut[:, :400], astronaut[:, 399::-1]])


@pytest.fixture(scope="session")
def studio():
    """The address of a running `facelight studio`."""
    with studio_process() as (address, _):
        yield address


@pytest.fixture
def photo(astronaut, tmp_path, monkeypatch):
    """The portrait as `in.png`, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(astronaut).save("in.png", compress_level=1)
    return tmp_path / "in.png"


@pytest.fixture
def run(capsys):
    """Run a command that must succeed, and give what it printed."""

    def run(*words):
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        assert status == 0, err
        return out

    return run


@pytest.fixture
def refuse(capsys):
    """Run a command that must fail with one line, and give the line."""

    def refuse(*words):
        assert main([str(word) for word in words]) != 0
        (line,) = capsys.readouterr().err.splitlines()
        assert line.startswith("facelight: ")
        return line

    return refuse
