import http.client
import io
import json
import shlex
from pathlib import Path
from urllib.parse import quote, urlsplit

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import facelight
from facelight import Light, Look
from facelight.media.files import Encoded
from facelight.media.read import read
from facelight.media.write import encode
from facelight.studio.preview import previewing
from facelight.studio.shelf import MOST_PHOTOS

LOOK = Look([Light(-40.5, 20, color="3200K"), Light(130, color=(1, 0.5, 0))], keep=0.1).to_dict()


def ask(address, path, body=None, headers=()):
    """The status and the content. A body that is not bytes is sent as JSON."""
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)
    data = json.dumps(body) if isinstance(body, dict) else body
    try:
        connection.request("GET" if body is None else "POST", path, data, dict(headers))
        response = connection.getresponse()
        content = response.read()
    finally:
        connection.close()
    is_json = response.getheader("Content-Type") == "application/json"
    return response.status, json.loads(content) if is_json else content


def add(studio, pixels, name="me.png"):
    status, photo = ask(studio, f"/api/photos?name={quote(name)}", encode(read(pixels), "a.png"))
    assert status == 200, photo
    return photo


def test_a_preview_hides_what_is_transparent(studio, astronaut):
    alpha = np.full((512, 512), 255, np.uint8)
    alpha[:, 384:] = 0
    key = add(studio, np.dstack([astronaut, alpha]))["key"]
    data = ask(studio, f"/api/photos/{key}/preview", {"look": LOOK, "longest": 256})[1]
    seen = np.asarray(Image.open(io.BytesIO(data)), int)
    assert np.abs(seen[:, 200:] - 128).max() <= 2 and seen[:, :190].std() > 40


def test_a_preview_is_the_result_at_another_size(studio, close_up):
    key = add(studio, close_up)["key"]
    whole = Image.fromarray(np.asarray(facelight.relight(close_up, Look.from_dict(LOOK))))
    part = (300, 250, 520, 400)
    for view, wanted in (({"longest": 390}, whole.reduce(2)), ({"part": part}, whole.crop(part))):
        seen = Image.open(
            io.BytesIO(ask(studio, f"/api/photos/{key}/preview", {"look": LOOK, **view})[1])
        )
        assert np.abs(np.asarray(seen, float) - wanted).mean() < 2.5


def test_the_result_and_the_copied_command_equal_the_command_line(studio, pair, photo, run):
    Path("photos").mkdir()
    read(pair).save("photos/a.png")
    opened = add(studio, pair, "-'; $(touch x) \"<b>\r\n.png")
    path = f"/api/photos/{opened['key']}"
    assert len(opened["faces"]) == 2 and not set('"<>$\r\n') & set(opened["result_name"])
    for number, look in enumerate((LOOK, Look.preset("auto").to_dict())):
        lights = ask(studio, f"{path}/lights", {"look": look})[1]
        Path(opened["lights_name"]).write_text(lights["file"])
        run(*shlex.split(lights["command"])[1:], "--overwrite")
        assert lights["needs_file"] == bool(number)
        assert ask(studio, f"{path}/result", {"look": look})[1] == Path("relit/a.png").read_bytes()
    one = ask(studio, f"{path}/result", {"look": LOOK, "faces": [1]})[1]
    wanted = facelight.relight(pair, Look.from_dict(LOOK), face=1)
    assert_array_equal(read(Encoded("one", one)), wanted)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_sites_requests_are_refused(studio, headers):
    assert urlsplit(studio).hostname == "127.0.0.1" and ask(studio, "/")[0] == 200
    assert ask(studio, "/", headers=headers)[0] == 403
    assert ask(studio, "/api/photos", b"x", headers)[0] == 403


def test_no_path_is_read(studio, photo):
    for path in ("/../api.py", "/%2e%2e/api.py", f"/{photo}", "/docs", "/openapi.json"):
        assert ask(studio, path)[0] == 404
    status, answer = ask(studio, f"/api/photos?name={quote(str(photo))}", b"")
    assert status == 400 and "is empty" in answer["error"]


def test_bad_requests_get_plain_words(studio, astronaut):
    preview = f"/api/photos/{add(studio, astronaut)['key']}/preview"
    for body, cause in [
        ({"look": {"lights": [{"size": -1}]}}, "size must be"),
        ({"look": {"lights": [{}] * 17}}, "at most 16"),
        ({"look": {"lights": [], "surround": [1]}}, "nine rows"),
        ({"look": LOOK, "longest": 10**6}, "not valid"),
        ({"look": LOOK, "part": [600, 0, 700, 9]}, "outside"),
        (b"{", "not valid"),
    ]:
        status, answer = ask(studio, preview, body)
        assert status == 400 and cause in answer["error"]
    assert ask(studio, "/api/photos", b"", {"Content-Length": str(10**9)})[0] == 413


def test_only_a_few_photos_are_kept_and_each_is_its_own(studio, astronaut):
    keys = [add(studio, astronaut[: 230 + n, 110:340])["key"] for n in range(MOST_PHOTOS + 1)]
    answers = [ask(studio, f"/api/photos/{key}/preview", {"look": LOOK}) for key in keys]
    assert answers[0][0] == 410
    heights = [Image.open(io.BytesIO(content)).height for _, content in answers[1:]]
    assert heights == list(range(231, 231 + MOST_PHOTOS))


def test_the_cameras_preview_is_only_at_its_secret_address(astronaut):
    with previewing(0) as (address, show):
        show(astronaut)
        assert ask(address, "/frames")[0] == 404
        assert b"<img" in ask(address, urlsplit(address).path)[1]
        connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)
        connection.request("GET", f"{urlsplit(address).path}frames")
        assert b"image/jpeg\r\n\r\n\xff\xd8" in connection.getresponse().read(100)
        connection.close()


def test_a_port_that_is_taken(studio, refuse):
    assert "cannot use port" in refuse("studio", "--no-browser", "--port", urlsplit(studio).port)
