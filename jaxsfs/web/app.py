"""The application: its guard, its error pages, and the routes that every page uses."""

import os
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, abort, g, render_template, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import OutsideError, working_folder
from jaxsfs.web.fields import shown
from jaxsfs.web.folder import Folder
from jaxsfs.web.guard import Guard, add_headers
from jaxsfs.web.pages import pages, short

# A report is shown as a document of no origin, which can run nothing and load nothing.
_SANDBOX = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
_SHOWN = {".html": "text/html", ".png": "image/png"}

files = Blueprint("files", __name__)


def create_app(root: Path, guard: Guard, upload_bytes: int) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = upload_bytes
    app.jinja_env.filters["command"] = shown
    app.wsgi_app = guard.mounted(app.wsgi_app)  # type: ignore[method-assign, assignment]
    app.before_request(guard.check)
    app.after_request(add_headers)

    @app.before_request
    def enter() -> None:
        g.folder, g.confined, g.upload_bytes = Folder(root), working_folder.set(root), upload_bytes

    @app.teardown_request
    def leave(_: Any) -> None:
        if "confined" in g:
            working_folder.reset(g.pop("confined"))

    for kind in (HTTPException, InputError, OSError):
        app.register_error_handler(kind, _refuse)
    app.register_blueprint(files)
    app.register_blueprint(pages)
    return app


def _refuse(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description
    else:
        status, message = 403 if isinstance(error, OutsideError) else 400, short(error)
    if request.method == "POST" and request.accept_mimetypes.best == "application/json":
        return {"error": message}, status
    return render_template("error.html", message=message, known="folder" in g), status


@files.get("/file")
def download() -> ResponseReturnValue:
    path = g.folder.path(request.args["path"])
    if not os.path.isfile(path):  # noqa: PTH113  (a name that is too long is no error here)
        abort(404, "There is no such file.")
    inline = "view" in request.args and path.suffix in _SHOWN
    response = send_file(path, _SHOWN[path.suffix] if inline else "application/octet-stream", as_attachment=not inline)
    response.headers["Content-Security-Policy"] = _SANDBOX
    return response


@files.post("/upload")
def upload() -> ResponseReturnValue:
    """The body is the file itself."""
    return {"path": g.folder.receive(request.args.get("folder", "."), request.args["name"], request.stream)}
