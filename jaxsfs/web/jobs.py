"""Commands in processes that outlive the page and the server. Each step keeps its latest one on disk."""

import json
import re
import subprocess
import sys
import threading
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import psutil

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import require_inside, write_text

FORMAT = 1
FOLDER = Path(".jaxsfs", "jobs")

_BAR = re.compile(r"(.+): +(\d+)%\|.*\| *(\d+)/(\d+) \[[^<]*<([\d:]+)?")
_starting = threading.Lock()


class Job:
    """``request`` is what was asked, ``result`` what the command found, and both are empty until there is one."""

    def __init__(self, root: Path, key: str) -> None:
        self.root, self.folder = root, require_inside(root / FOLDER / key)
        self.request = self._read("request.json")
        self.request = self.request if self.request.get("format") == FORMAT else {}
        self._process = self._find()  # before the result, which a process writes as it ends
        self.result = self._read("result.json")

    @classmethod
    def of(cls, root: Path, scope: str, step: str) -> "Job":
        return cls(root, f"{step}-{sha256(scope.encode(errors='replace')).hexdigest()[:12]}")

    @classmethod
    def running(cls, root: Path) -> list["Job"]:
        jobs = (cls(root, path.name) for path in sorted((root / FOLDER).glob("*")))
        return [job for job in jobs if job.state == "running"]

    @property
    def state(self) -> str:
        if not self.request:
            return "new"
        if self.result:
            return "failed" if "error" in self.result else "done"
        return "running" if self._process else "cancelled" if (self.folder / "cancelled").exists() else "crashed"

    @property
    def progress(self) -> dict[str, Any]:
        """From the command's last progress bar, if it has one going."""
        if not (bar := _BAR.match(re.split(r"[\r\n]", self.log)[-1])):
            return {}
        return {"label": bar[1].capitalize(), "done": int(bar[3]), "total": int(bar[4]), "left": bar[5]}

    @property
    def log(self) -> str:
        """The end of its standard error."""
        with suppress(OSError), (self.folder / "log.txt").open("rb") as file:
            file.seek(max(file.seek(0, 2) - 2000, 0))
            return file.read().decode(errors="replace")
        return ""

    def start(self, words: list[str], details: dict[str, Any]) -> None:
        with _starting:
            if Job(self.root, self.folder.name).state == "running":
                raise InputError("this step is running already")
            self.folder.mkdir(parents=True, exist_ok=True)
            for name in ("result.json", "cancelled", "log.txt"):
                (self.folder / name).unlink(missing_ok=True)
            # -P keeps the working folder's files from being imported.
            command = [sys.executable, "-P", "-m", "jaxsfs.cli.job", str(self.folder / "result.json"), *words]
            with (self.folder / "log.txt").open("xb") as log:
                apart: dict[str, Any] = {
                    "start_new_session": True,
                    "creationflags": getattr(subprocess, "DETACHED_PROCESS", 0),
                }
                child = psutil.Popen(command, cwd=self.root, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **apart)
            with suppress(psutil.Error):  # so that pages stay quick while it uses every core
                child.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
            request = {"format": FORMAT, "words": words, "pid": child.pid, **details}
            write_text(self.folder / "request.json", json.dumps(request), overwrite=True)
            threading.Thread(target=child.wait, daemon=True).start()

    def cancel(self) -> None:
        """Files are written atomically, so a command can be stopped at any moment."""
        if self._process:
            (self.folder / "cancelled").touch()
            with suppress(psutil.Error):
                self._process.terminate()
                self._process.wait(2)

    def _find(self) -> psutil.Process | None:
        """Another process may have the number by now, so its arguments must agree too."""
        with suppress(psutil.Error, KeyError):
            process = psutil.Process(self.request["pid"])
            if process.status() != psutil.STATUS_ZOMBIE and str(self.folder / "result.json") in process.cmdline():
                return process
        return None

    def _read(self, name: str) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return dict(json.loads((self.folder / name).read_bytes()))
        return {}
