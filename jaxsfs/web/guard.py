"""Who may use the server: the holder of this launch's token, from its own pages."""

import secrets
from urllib.parse import urlencode

from flask import Response, abort, redirect, request
from werkzeug.wrappers import Response as AnyResponse

_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


class Guard:
    def __init__(self, port: int) -> None:
        self.port, self.token, self._single = port, secrets.token_urlsafe(32), set[str]()
        self._hosts, self._cookie = {f"127.0.0.1:{port}", f"localhost:{port}"}, f"jaxsfs-{port}"

    def url(self, token: str) -> str:
        return f"http://127.0.0.1:{self.port}/?token={token}"

    def single_use(self) -> str:
        self._single.add(token := secrets.token_urlsafe(32))
        return token

    def check(self) -> AnyResponse | None:
        """Before every request. A token in the address becomes a cookie, and leaves the address."""
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        if host not in self._hosts:  # or another site could rename itself to this address
            abort(403, "This server answers only at the address that it printed.")
        if origin not in (None, f"http://{host}") or (origin is None and request.method not in ("GET", "HEAD")):
            abort(403, "The request does not come from this server's own pages.")
        offered = request.args.get("token", "") if request.method == "GET" else ""
        if self._is_token(offered) or offered in self._single:
            self._single.discard(offered)
            rest = urlencode({name: value for name, value in request.args.items() if name != "token"})
            response = redirect(f"http://{host}{request.path}{'?' * bool(rest)}{rest}")
            response.set_cookie(self._cookie, self.token, httponly=True, samesite="Strict")
            return response
        if not self._is_token(request.cookies.get(self._cookie, "")):
            abort(403, "Open the whole address that 'jaxsfs gui' printed, with its token.")
        return None

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self.token.encode())


def add_headers(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", _POLICY)
    response.headers.update({"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"})
    response.headers["Cache-Control"] = "no-store"
    return response
