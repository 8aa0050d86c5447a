"""What the page may ask for. No request names a path: files come and go as request bodies."""

import asyncio
import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import FastAPI, HTTPException, Request
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.staticfiles import StaticFiles

from facelight.engines import EngineChoice, choose_engine
from facelight.errors import FacelightError, SettingError
from facelight.lighting.colors import parse_color
from facelight.lighting.look import Look
from facelight.lighting.presets import DEFAULT_PRESET, PRESETS
from facelight.media.files import Encoded
from facelight.media.formats import SUFFIXES, suffix_of
from facelight.media.frames import Box
from facelight.media.write import encode
from facelight.portrait import analyze
from facelight.sitter import Sitter
from facelight.studio.command import folder_command, needs_file
from facelight.studio.pictures import jpeg_of
from facelight.studio.server import STATIC, new_app
from facelight.studio.shelf import Opened, Shelf
from facelight.threads import worker_pool

MOST_UPLOAD_BYTES = 500_000_000
MOST_LIGHTS = 16
_MOST_JSON_BYTES = 1_000_000
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*%$`!^&]')

Result = TypeVar("Result")


class Asked(BaseModel):
    """look: as in a light file. part: left, top, right and bottom, in the photo's pixels."""

    look: dict[str, Any]
    faces: list[int] | None = None
    longest: Annotated[int, Field(ge=16, le=4096)] = 1000
    part: tuple[int, int, int, int] | None = None
    strip_metadata: bool = False

    def parsed(self) -> Look:
        look = Look.from_dict(self.look)
        if len(look.lights) > MOST_LIGHTS:
            raise SettingError(f"the studio takes at most {MOST_LIGHTS} lights")
        return look


def studio_app(engine: EngineChoice) -> FastAPI:
    choose_engine(**engine)
    app, shelf = new_app(), Shelf()
    # Whole photos are worked on one at a time, which bounds the memory. Previews never wait for
    # them, and take a core each, so that two frames of a drag are drawn at once.
    heavy, quick, turn = ThreadPoolExecutor(1), worker_pool(), asyncio.Lock()

    def opened(key: str) -> Opened:
        if not (found := shelf.get(key)):
            raise HTTPException(410, "this photo is no longer open")
        return found

    async def with_file(request: Request, name: str, work: Callable[[Encoded], Result]) -> Result:
        async with turn:
            file = Encoded(name, await _body(request, MOST_UPLOAD_BYTES))
            return await _on(heavy, lambda: work(file))

    @app.get("/api/presets")
    async def presets() -> Any:
        looks = {name: Look.preset(name).to_dict() for name in PRESETS}
        return {"looks": looks, "default": DEFAULT_PRESET, "most_bytes": MOST_UPLOAD_BYTES}

    @app.post("/api/photos")
    async def add_photo(request: Request, name: str = "photo") -> Any:
        portrait = await with_file(request, name, lambda file: analyze(file, **engine))
        stem = _NOT_IN_A_NAME.sub("_", re.sub(r"\.[^.]*$", "", name)).lstrip(".-")[:100] or "photo"
        suffix = Path(name).suffix if suffix_of(name) in SUFFIXES else ".png"
        photo = Opened(f"{stem}-relit{suffix}", f"{stem}-lights.json", portrait)
        return {
            "key": shelf.add(photo),
            "size": portrait.photo.size,
            "faces": [_described(face) for face in portrait.faces],
            "result_name": photo.result_name,
            "lights_name": photo.lights_name,
        }

    @app.delete("/api/photos/{key}")
    async def remove_photo(key: str) -> None:
        shelf.remove(key)

    @app.post("/api/photos/{key}/preview")
    async def preview(key: str, request: Request) -> Response:
        asked, photo = await _asked(request), opened(key)
        look, part = asked.parsed(), asked.part and Box(*asked.part)
        if part and not (part & Box(0, 0, *photo.portrait.photo.size)).area:
            raise SettingError("that part lies outside the photo")
        data = await _on(
            quick, lambda: jpeg_of(photo.proof(asked.longest, part).relight(look, asked.faces))
        )
        colors = json.dumps([parse_color(light.color) for light in look.lights])
        return Response(data, media_type="image/jpeg", headers={"Light-Colors": colors})

    @app.post("/api/photos/{key}/result")
    async def result(key: str, request: Request) -> Response:
        asked, photo = await _asked(request), opened(key)

        def saved() -> bytes:
            relit = photo.only(asked.faces).relight(asked.parsed())
            return encode(relit.stripped() if asked.strip_metadata else relit, photo.result_name)

        return Response(await _on(heavy, saved), media_type="application/octet-stream")

    @app.post("/api/photos/{key}/lights")
    async def lights(key: str, request: Request) -> Any:
        look = (await _asked(request)).parsed()
        command = folder_command(look, opened(key).lights_name, engine)
        return {"file": look.to_json(), "command": command, "needs_file": needs_file(look)}

    @app.post("/api/look")
    async def light_file(request: Request, name: str = "the light file") -> Any:
        return Look.load(Encoded(name, await _body(request, _MOST_JSON_BYTES))).to_dict()

    @app.post("/api/match")
    async def match(request: Request, name: str = "the reference") -> Any:
        return await with_file(request, name, lambda file: analyze(file, **engine).look().to_dict())

    @app.post("/api/environment")
    async def environment(request: Request, name: str = "the panorama") -> Any:
        return await with_file(request, name, lambda file: Look.environment(file).to_dict())

    @app.post("/api/turn")
    async def turned(request: Request, degrees: str = "0") -> Any:
        return (await _asked(request)).parsed().turned(degrees).to_dict()

    app.mount("/", StaticFiles(directory=STATIC, html=True))
    for kind in (FacelightError, HTTPException, ValidationError, MemoryError, ClientDisconnect):
        app.add_exception_handler(kind, _in_plain_words)
    return app


async def _on(pool: ThreadPoolExecutor, work: Callable[[], Result]) -> Result:
    return await asyncio.wrap_future(pool.submit(work))


async def _body(request: Request, most: int) -> bytes:
    too_large = HTTPException(413, f"that is too large; the limit is {most // 10**6} MB")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    parts, size = [], 0
    async for part in request.stream():
        parts.append(part)
        if (size := size + len(part)) > most:
            raise too_large
    return b"".join(parts)


async def _asked(request: Request) -> Asked:
    return Asked.model_validate_json(await _body(request, _MOST_JSON_BYTES))


def _described(face: Sitter) -> dict[str, Any]:
    key = face.light.key
    light = {"azimuth": key.azimuth, "elevation": key.elevation, "words": str(face.light)}
    return {"number": face.number, "box": face.box, "light": light}


def _in_plain_words(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, MemoryError):
        return JSONResponse({"error": "there is not enough memory for that"}, 507)
    words = str(error) if isinstance(error, FacelightError) else "the request is not valid"
    return JSONResponse({"error": words}, 400)
