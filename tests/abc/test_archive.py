"""Trained methods that earlier versions stored."""

import json
from pathlib import Path

import numpy as np
import pytest

from jaxsfs import abc
from tests.reference import gaussian

STORED = Path(__file__).parent / "stored"
NEAR, FAR = gaussian.statistics([4.5] * 2, [4] * 2, [[0] * 6, [0, 0, 0, 40, 0, 0]])


@pytest.mark.parametrize(
    ("version", "name"), [*((n, name) for n in (1, 3) for name in ("learned", "classic", "ridge")), (3, "robust")]
)
def test_stored_methods_give_what_they_gave(version, name):
    folder, (method, data) = STORED / f"trained-{version}", ("learned", FAR) if name == "robust" else (name, NEAR)
    for kind, expected in json.loads((folder / "results.json").read_text())[name].items():
        result = abc.load_trained(folder / f"{method}-{kind}.npz")(data)
        assert (result.probabilities if kind == "choice" else result["m"].mean) == pytest.approx(expected, rel=0.01)


def stored_names(path):
    """Pairs of a class and one of its fields."""

    def walk(value):
        kind, content = value if isinstance(value, list) else (None, None)
        if isinstance(content, dict):
            yield from ((kind, field) for field in content)
            content = list(content.values())
        for item in content if isinstance(content, list) else ():
            yield from walk(item)

    with np.load(path) as archive:
        return set(walk(json.loads(archive["outline"].tobytes())["trained"]))


@pytest.mark.parametrize("path", sorted((STORED / "trained-3").glob("*.npz")), ids=lambda path: path.stem)
def test_the_names_in_files_do_not_follow_those_in_the_code(path, tmp_path):
    abc.save_trained(abc.load_trained(path), tmp_path / "again")
    assert stored_names(tmp_path / "again") == stored_names(path) | {("Dependence", "marker_inbreeding")}
