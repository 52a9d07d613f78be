"""The server, which listens on loopback alone."""

import logging
import socket
import threading
import webbrowser
from pathlib import Path

import waitress

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.files import PathLike, require_writable_folder
from jaxsfs.web.app import create_app
from jaxsfs.web.editor import warm_up
from jaxsfs.web.guard import Guard

_THREADS = 8


class Server:
    def __init__(self, folder: PathLike, *, port: int = 0, upload_megabytes: int = 2000) -> None:
        self.folder = Path(folder).resolve()
        if not self.folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        require_writable_folder(self.folder)
        most = require_count("--max-upload", upload_megabytes, 1, 10**6) * 10**6
        try:
            listener = socket.create_server(("127.0.0.1", require_count("the port", port, 0, 65535)))
        except OSError as error:
            raise InputError(f"cannot listen on port {port}: {error.strerror}") from error
        self.guard = Guard(listener.getsockname()[1])
        self.url = self.guard.url(self.guard.token)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        app = create_app(self.folder, self.guard, most)
        self._server = waitress.create_server(app, sockets=[listener], threads=_THREADS, max_request_body_size=most)

    def run(self, *, browser: bool) -> None:
        """Until interrupted."""
        threading.Thread(target=warm_up, daemon=True).start()
        if browser:  # other users can read a browser's command line, so the token there works only once
            threading.Thread(
                target=webbrowser.open, args=[self.guard.url(self.guard.single_use())], daemon=True
            ).start()
        self._server.run()
