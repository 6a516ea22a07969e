"""``view --watch``: a page on loopback that follows a scene's files. Its script is watch.js."""

from __future__ import annotations

import contextlib
import json
import socketserver
import sys
import threading
import time
from collections.abc import Callable, Iterable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import NamedTuple, NoReturn

from ..viz.feed import Feed
from ..viz.page import message_elements, page_head, script_element
from .notes import show_notes

_POLL_SECONDS = 0.1
#: A scene with a mistake is read this often, since the mend may be in a file that is not yet known.
_RETRY_SECONDS = 1


class _State(NamedTuple):
    """The last good scene, how many there have been, and what is wrong with the files now."""

    messages: str = ""
    version: int = 0
    mistake: str = ""


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, title: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.state = self.server_address[1], _State()
        self.page = page_head(title, is_served=True) + script_element("watch.js")


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a tab may close at any time
            super().handle()

    def do_GET(self) -> None:
        port, (messages, version, mistake) = self.server.port, self.server.state
        # Any site can point a name of its own at loopback, and could then read the scene.
        if self.headers["Host"] not in (f"127.0.0.1:{port}", f"localhost:{port}"):
            return self.send_error(HTTPStatus.FORBIDDEN)
        replies = {
            "/": ("text/html", self.server.page),
            "/state": ("application/json", json.dumps({"version": version, "mistake": mistake})),
            "/messages": ("text/plain", messages),
        }
        if self.path not in replies:
            return self.send_error(HTTPStatus.NOT_FOUND)
        kind, text = replies[self.path]
        content = text.encode(errors="replace")
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        """The page asks several times a second, which would bury the notes."""


def _marks_of(paths: Iterable[Path]) -> dict[Path, object]:
    """For each file that exists, something that changes when it is written or replaced."""
    marks: dict[Path, object] = {}
    for path in paths:
        with contextlib.suppress(OSError):
            status = path.stat()
            marks[path] = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return marks


def _read(open_feed: Callable[[], Feed], paths: set[Path]) -> tuple[str, str]:
    """The scene's messages, or else its mistake. Adds the scene's files to `paths`."""
    try:
        with show_notes():
            feed = open_feed()
            paths.update(feed.preview.source.paths())
            index = feed.preview.bulk.opening_index
            return "".join(message_elements(feed, index, is_served=True)), ""
    except Exception as error:  # whatever a file holds, the next save may mend it
        if isinstance(error, OSError) and error.filename:
            return "", f"{error.filename}: {error.strerror}"
        return "", str(error) or type(error).__name__


def _follow(path: Path, open_feed: Callable[[], Feed], server: _Server) -> NoReturn:
    paths = {path}
    while True:
        marks = _marks_of(paths)
        messages, mistake = _read(open_feed, paths)
        if mistake:
            time.sleep(_POLL_SECONDS)  # an editor may be halfway through saving
        if marks != _marks_of(paths):
            continue
        last = server.state
        if mistake and mistake != last.mistake:
            print(f"partsort: error: {mistake}", file=sys.stderr)
        server.state = (
            last._replace(mistake=mistake) if mistake else _State(messages, last.version + 1)
        )
        retry = time.monotonic() + _RETRY_SECONDS
        while marks == _marks_of(paths) and not (mistake and time.monotonic() > retry):
            time.sleep(_POLL_SECONDS)


def watch(path: Path, open_feed: Callable[[], Feed], open_url: Callable[[str], None]) -> NoReturn:
    """Serves the scene at `path`, which `open_feed` reads anew for each change, until Ctrl-C."""
    if path.suffix.lower() != ".toml":
        raise ValueError(f"--watch follows a scene's .toml, which {path} is not")
    path.stat()  # a wrong name is an error, and not a file to wait for
    with _Server(path.name) as server:
        url = f"http://127.0.0.1:{server.port}/"
        threading.Thread(target=server.serve_forever, args=[_POLL_SECONDS], daemon=True).start()
        try:
            print(f"watching {path} at {url} until Ctrl-C", flush=True)
            # In a thread, since some browsers' commands return only when their window closes.
            threading.Thread(target=open_url, args=[url], daemon=True).start()
            _follow(path, open_feed, server)
        finally:
            server.shutdown()
