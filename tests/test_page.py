"""The studio in a real Chromium."""

import io
import os
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from browser import chromium, settled
from PIL import Image
from playwright.sync_api import expect

from facelight.studio.shelf import MOST_PHOTOS

DROP = """([name, bytes, type]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], name));
  const event = type === "paste"
    ? new ClipboardEvent(type, { clipboardData: data, bubbles: true })
    : new DragEvent(type, { dataTransfer: data, bubbles: true });
  document.body.dispatchEvent(event);
}"""


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") or shutil.which("google-chrome")):
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("needs Chromium or Chrome")
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, studio, photo):
    with browser.new_context(viewport={"width": 1200, "height": 800}, has_touch=True) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", problems.append)
        page.on("request", lambda r: r.url.startswith((studio, "blob:")) or problems.append(r.url))
        page.goto(studio)
        page.locator("#presets button").first.wait_for()
        page.set_input_files("#photo-file", photo)
        settled(page)
        yield page
        assert not problems


def shown(page):
    settled(page)
    data = page.evaluate(
        "() => new Promise(done => document.querySelector('#picture').toBlob("
        "async blob => done([...new Uint8Array(await blob.arrayBuffer())]), 'image/jpeg', 0.9))"
    )
    return np.asarray(Image.open(io.BytesIO(bytes(data))), float)


def cheeks(page):
    picture = shown(page)
    return picture[115:140, 190:210].mean(), picture[115:140, 240:260].mean()


def drag(page, across):
    ring = page.locator("#ring").bounding_box()
    page.locator(".handle").first.hover()
    page.mouse.down()
    page.mouse.move(ring["x"] + across * ring["width"], ring["y"] + ring["height"] / 2, steps=12)
    page.mouse.up()


def test_drag_preset_undo_and_save(page, photo, run):
    drag(page, 0.85)
    from_right = cheeks(page)
    drag(page, 0.15)
    from_left = cheeks(page)
    assert from_left[0] > 1.3 * from_right[0] and from_left[0] > 1.3 * from_left[1]

    page.get_by_role("button", name="butterfly").click()
    assert cheeks(page)[1] > 1.3 * from_left[1]
    page.get_by_role("button", name="Undo").click()
    assert cheeks(page) == from_left

    for button in ("Save photo", "Save lights"):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        download.value.save_as(download.value.suggested_filename)
    run("relight", photo, "-o", "out.png", "--lights", "in-lights.json")
    assert Path("in-relit.png").read_bytes() == Path("out.png").read_bytes()


def test_a_bad_file_is_named_as_text_and_the_photo_stays(page):
    before = cheeks(page)
    page.evaluate(DROP, ["<img src=x>.jpg", list(b"not a photo"), "drop"])
    expect(page.get_by_role("alert")).to_contain_text("<img src=x>.jpg is not an image")
    assert page.locator("#notice img").count() == 0 and cheeks(page) == before


def test_keyboard_before_and_zoom(page, astronaut):
    handle, start = page.locator(".handle"), cheeks(page)
    handle.focus()
    for _ in range(5):
        page.keyboard.press("Shift+ArrowRight")
    assert cheeks(page)[1] > 1.2 * start[1]
    page.get_by_label("Behind the head").check()
    expect(handle).to_have_class("handle behind")
    page.keyboard.press("b")
    assert np.abs(shown(page) - astronaut).mean() < 4
    page.get_by_role("button", name="100%").click()
    settled(page)
    assert page.locator("#picture").bounding_box()["width"] == 512
    page.get_by_role("button", name="Add light").click()
    expect(handle).to_have_count(2)
    handle.last.press("Delete")
    expect(handle).to_have_count(1)


def test_a_panorama_turns_and_a_portrait_is_matched(page, portrait):
    sky = np.full((32, 64, 3), 0.05, np.float32)
    sky[14, 63] = 1000
    cv2.imwrite("sun.hdr", sky)
    page.set_input_files("#environment-file", "sun.hdr")
    with page.expect_response("**/turn?*"):
        page.get_by_label("Turn panorama").fill("70")
    expect(page.locator(".handle")).to_have_attribute("title", re.compile("azimuth 7"))
    left, right = cheeks(page)
    assert right > 1.3 * left

    portrait.relight("split").save("boss.png")
    page.set_input_files("#match-file", "boss.png")
    expect(page.get_by_label("Turn panorama")).to_be_hidden()
    left, right = cheeks(page)
    assert left > 1.3 * right


def test_tabs_are_apart_and_a_photo_that_was_let_go_comes_back(page, studio, pair):
    before, other = cheeks(page), page.context.new_page()
    other.goto(studio)
    other.locator("#presets button").first.wait_for()
    other.evaluate(
        DROP, ["two.jpg", cv2.imencode(".jpg", pair[:256, :720, ::-1])[1].tolist(), "paste"]
    )
    other.get_by_role("button", name="Face 1").click()
    assert np.abs(shown(other)[:200, :300] - pair[:200, :300]).mean() < 4
    for _ in range(MOST_PHOTOS):
        assert page.request.post(f"{studio}api/photos", data=Path("in.png").read_bytes()).ok
    page.get_by_role("button", name="loop").click()
    assert cheeks(page) == before


def test_a_phone_has_labelled_controls_touch_and_no_sideways_scroll(page):
    page.set_viewport_size({"width": 375, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    unlabelled = (
        "[...document.querySelectorAll('input')].filter(i => !i.labels.length && !i.ariaLabel)"
    )
    assert page.evaluate(f"{unlabelled}.length") == 0
    settled(page)
    box, touch = page.locator(".handle").bounding_box(), page.context.new_cdp_session(page)
    for kind, reach in (("Start", 20), ("Move", 90), ("Move", 160), ("End", None)):
        points = [{"x": box["x"] + reach, "y": box["y"] + 20}] if reach else []
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    ring = page.locator("#ring").bounding_box()
    assert box["x"] < ring["x"] + ring["width"] / 2 < page.locator(".handle").bounding_box()["x"]
