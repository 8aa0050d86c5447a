"""The machine's own Chromium, kept off the network, and the studio in a process of its own."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import expect, sync_playwright

QUIET = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def studio_process():
    """Its address, and its process."""
    command = [sys.executable, "-m", "facelight", "studio", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http\S+", process.stdout.readline())[0], process
        finally:
            process.terminate()


def post(url, data):
    with build_opener(ProxyHandler({})).open(url, data) as response:
        return response.read()


def settled(page):
    """Wait until the picture shows the last change."""
    expect(page.locator("#picture")).to_have_attribute("aria-busy", "false", timeout=60_000)
