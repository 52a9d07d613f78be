import json
import subprocess
import sys

import psutil
import pytest


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """The real command's address and working folder."""
    folder = tmp_path_factory.mktemp("working")
    words = [sys.executable, "-m", "jaxsfs", "gui", str(folder), "--no-browser", "--json", "--max-upload", "1"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        yield json.loads(server.stdout.readline())["url"], folder
        for process in (*psutil.Process(server.pid).children(), server):
            process.kill()
