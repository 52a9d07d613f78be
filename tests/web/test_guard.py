"""What the real server refuses."""

import errno
import http.client
import json
import tempfile
import time
from unittest.mock import Mock
from urllib.parse import quote, urlsplit

import psutil
import pytest

from jaxsfs import InputError
from jaxsfs.web.app import create_app
from jaxsfs.web.guard import Guard
from jaxsfs.web.jobs import Job
from jaxsfs.web.server import Server

SECRET = "what lies outside"


@pytest.fixture(scope="module")
def ask(served):
    address = urlsplit(served[0])

    def send(path, body=None, prefix=address.path[:-1], **changes):
        headers = {"Host": address.netloc, "Origin": f"http://{address.netloc}", **changes}
        connection = http.client.HTTPConnection(address.netloc, timeout=30)
        headers = {name.replace("_", "-"): value for name, value in headers.items() if value is not None}
        connection.request("GET" if body is None else "POST", prefix + path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        assert "Set-Cookie" not in response.headers and response.headers.get("Referrer-Policy") in ("same-origin", None)
        return response

    return send


@pytest.fixture(scope="module")
def outside(served, tmp_path_factory):
    (path := tmp_path_factory.mktemp("elsewhere") / "secret.txt").write_text(SECRET)
    (served[1] / "link.txt").symlink_to(path)
    (served[1] / "door").symlink_to(path.parent)
    return path


def test_it_listens_on_loopback_alone(served):
    port = urlsplit(served[0]).port
    sockets = [
        own for child in psutil.Process().children() for own in child.net_connections() if own.status == "LISTEN"
    ]
    assert [own.laddr.ip for own in sockets if own.laddr.port == port] == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("path", "body"),
    [("/", None), ("/static/style.css", None), ("/page/loci", None), ("/file?path=a", None), ("/upload?name=a", b"x")],
)
def test_a_request_with_no_token_in_its_path_is_refused_and_learns_none(ask, served, path, body):
    address = urlsplit(served[0])
    token = address.path.strip("/")
    for prefix in ("", "/wrong", "/%C3%A9", f"/{token[:-1]}", f"/{token}x"):
        response = ask(path, body, prefix, Cookie=f"jaxsfs-{address.port}={token}", Referer=served[0])
        assert response.status == 403 and token not in response.text + str(response.headers)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(ask, served, headers):
    assert ask("/").status == 200 and ask("/", **headers).status == 403
    assert (
        ask("/upload?name=a.txt", b"x", **headers).status == ask("/upload?name=a.txt", b"x", Origin=None).status == 403
    )
    assert not (served[1] / "a.txt").exists()


def test_the_browsers_token_works_once(tmp_path):
    app = create_app(tmp_path, guard := Guard(8000), 100)
    url = guard.url(guard.single_use())
    first, second = (app.test_client().get(url) for _ in range(2))
    assert (first.status_code, first.location, second.status_code) == (302, f"/{guard.token}/", 403)


def test_a_folder_that_cannot_be_written_is_refused_at_launch(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", Mock(side_effect=OSError(errno.EROFS, "Read-only file system")))
    with pytest.raises(InputError, match="Read-only"):
        Server(tmp_path)


def test_a_job_recorded_under_another_launch_is_linked_under_this_one(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "Popen", Mock(return_value=Mock(pid=0)))
    monkeypatch.setattr(Job, "_find", lambda _: True)
    (tmp_path / "t.csv").touch()
    first, second = Guard(8000), Guard(8000)
    create_app(tmp_path, first, 100).test_client().post(
        f"{first.url(first.token)}page/loci/spectra/start",
        data={"input": "t.csv"},
        headers={"Origin": "http://127.0.0.1:8000"},
    )
    (record,) = tmp_path.glob(".jaxsfs/jobs/*/request.json")
    assert json.loads(record.read_text())["page"] == "/page/loci#spectra"  # as format 1 has always had it
    home = create_app(tmp_path, second, 100).test_client().get(second.url(second.token))
    assert f'href="/{second.token}/page/loci#spectra"' in home.text


def test_paths_outside_the_folder_are_refused(ask, outside):
    form = {"Content_Type": "application/x-www-form-urlencoded"}
    for name in (outside, f"../{outside.parent.name}/secret.txt", "link.txt", "door/secret.txt", "a\0b"):
        path = quote(str(name))
        assert ask(f"/file?path={path}").status == ask(f"/page/data?project={path}").status == 403
        assert ask("/page/loci/spectra/start", f"input={path}", **form).status in (400, 403)
    assert ask("/upload?name=b.txt&folder=door", b"x").status == 403 and len(list(outside.parent.iterdir())) == 1


def test_a_project_cannot_name_files_outside_it(ask, served, outside):
    (served[1] / "p").mkdir()
    (served[1] / "p" / "project.toml").write_text(f"[data]\nfile = '{outside}'")
    edit = ask(
        "/edit?project=p",
        json.dumps({"text": "header = '../link.txt'\n[data]\nfile = 'a'"}),
        Content_Type="application/json",
    )
    assert "outside the working folder" in edit.text and ask("/page/data/data/start?project=p", b"").status == 200
    while 'data-state="running"' in (status := ask("/page/data/data?project=p").text):
        time.sleep(0.1)
    assert "outside the working folder" in status and SECRET not in status


def test_uploads_are_limited_replace_nothing_and_never_run(ask, served):
    names = [json.loads(ask(f"/upload?name={quote('../-my <b>.html')}", text).text)["path"] for text in (b"1", b"2")]
    assert names == ["my_b_.html", "my_b_-2.html"] and (served[1] / names[0]).read_text() == "1"
    assert ask("/upload?name=big", b"", Content_Length="1000001").status == 413
    assert ask(f"/file?path={names[0]}&view").headers["Content-Security-Policy"].startswith("sandbox;")
    assert ask(f"/file?path={names[0]}").headers["Content-Disposition"].startswith("attachment")
