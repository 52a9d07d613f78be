"""Who may use the server: the holder of this launch's token, from its own pages.

The token starts the path of every address. It is never a cookie, which a browser would send to every port of the host.
"""

import secrets
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Response, abort, redirect, request
from werkzeug.wrappers import Response as AnyResponse

_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_ADMITTED = "jaxsfs.admitted"


class Guard:
    def __init__(self, port: int) -> None:
        self.port, self.token, self._single = port, secrets.token_urlsafe(32), set[str]()
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}

    def url(self, token: str) -> str:
        return f"http://127.0.0.1:{self.port}/{token}/"

    def single_use(self) -> str:
        self._single.add(token := secrets.token_urlsafe(32))
        return token

    def mounted(self, application: WSGIApplication) -> WSGIApplication:
        """The application under the token, which its routes then do not see, and its links all begin with."""

        def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            first, _, rest = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
            if secrets.compare_digest(first.encode(errors="replace"), self.token.encode()):
                environ.update({"SCRIPT_NAME": f"/{self.token}", "PATH_INFO": f"/{rest}", _ADMITTED: True})
            return application(environ, start_response)

        return serve

    def check(self) -> AnyResponse | None:
        """Before every request."""
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        if host not in self._hosts:  # or another site could rename itself to this address
            abort(403, "This server answers only at the address that it printed.")
        if origin not in (None, f"http://{host}") or (origin is None and request.method not in ("GET", "HEAD")):
            abort(403, "The request does not come from this server's own pages.")
        if request.environ.get(_ADMITTED):
            return None
        try:
            self._single.remove(request.path.strip("/"))
        except KeyError:
            abort(403, "Open the whole address that 'jaxsfs gui' printed. It is new at each launch.")
        return redirect(f"/{self.token}/")


def add_headers(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", _POLICY)
    # An address holds the token, so no other origin may get it as the Referer.
    response.headers.update({"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"})
    response.headers["Cache-Control"] = "no-store"
    return response
