"""Open a local page on which you drag lights round your own photo."""

import argparse
from contextlib import suppress

from facelight.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_page_arguments(parser)
    options.add_engine(parser)


def add_page_arguments(parser: argparse.ArgumentParser) -> None:
    add, port = parser.add_argument, options.whole_number(0, 65535)
    add("--port", type=port, default=0, metavar="N", help="of the page (default: any free one)")
    add("--no-browser", action="store_true", help="only print the page's address")


def announce(what: str, address: str, args: argparse.Namespace) -> None:
    import threading
    import webbrowser

    print(f"{what} is at {address} (Ctrl-C stops it)", flush=True)
    if not args.no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()


def run(args: argparse.Namespace) -> None:
    from facelight.studio.api import studio_app
    from facelight.studio.server import serving

    app = studio_app(options.engine_of(args))
    with suppress(KeyboardInterrupt), serving(app, args.port) as server:
        announce("the studio", server.address, args)
        server.wait()
