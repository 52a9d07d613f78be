"""A damaged entry of the compile cache is replaced, in a process that imports JAX after the command's settings."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, pathlib, warnings
from jaxsfs.cli.cache import enable_compile_cache

warnings.simplefilter("error")
enable_compile_cache()
import jax, numpy

events = []
jax.monitoring.register_event_listener(lambda name, **_: events.append(name.rpartition("/")[2]))

def is_found():
    jax.clear_caches()
    events.clear()
    assert float(jax.jit(lambda x: x + 1)(numpy.float32(1))) == 2
    return "cache_hits" in events

assert not is_found() and is_found()
(entry,) = pathlib.Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).glob("*-cache")
for damage in (
    lambda sound: b"",
    lambda sound: sound[: len(sound) // 2],
    lambda sound: sound[:-1] + bytes([sound[-1] ^ 1]),
    lambda sound: sound[: len(sound) // 2] + bytes([sound[len(sound) // 2] ^ 1]) + sound[len(sound) // 2 + 1 :],
):
    entry.write_bytes(damage(entry.read_bytes()))
    assert not is_found() and is_found()
head = entry.read_bytes()[:5]
assert head[:4].hex() != "28b52ffd" or head[4] & 4, "a Zstandard frame has no checksum"
"""


@pytest.mark.parametrize("named", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_an_empty_a_short_and_a_changed_entry_are_replaced(named):
    settings = {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"} | (
        {"JAX_COMPILATION_CACHE_DIR": "own"} if named else {}
    )
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | settings, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
