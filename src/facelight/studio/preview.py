"""The camera's picture, as a page in the browser."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from starlette.responses import FileResponse, StreamingResponse

from facelight.arrays import Pixels
from facelight.jobs.camera import Latest
from facelight.studio.pictures import jpeg_of
from facelight.studio.server import STATIC, new_app, serving


@contextmanager
def previewing(port: int) -> Iterator[tuple[str, Callable[[Pixels], None]]]:
    """The page's address, which other users of the machine cannot guess, and a way to show it
    an (H, W, 3) uint8 frame.
    """
    app, secret, frames = new_app(), secrets.token_urlsafe(16), Latest[Pixels]()

    @app.get(f"/{secret}/")
    def page() -> FileResponse:
        return FileResponse(STATIC / "camera.html")

    @app.get("/studio.css")
    def style() -> FileResponse:
        return FileResponse(STATIC / "studio.css")

    @app.get(f"/{secret}/frames")
    def stream() -> StreamingResponse:
        head = b"--frame\r\nContent-Type: image/jpeg\r\n\r\n"
        parts = (head + jpeg_of(frame) + b"\r\n" for frame in frames)
        return StreamingResponse(parts, media_type="multipart/x-mixed-replace; boundary=frame")

    with serving(app, port) as server, closing(frames):
        yield f"{server.address}{secret}/", frames.put
