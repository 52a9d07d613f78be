"""Trained methods in a NumPy archive: their arrays, and a JSON outline of how these fit together."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike, atomic_path
from jaxsfs.abc.analysis.observations import Columns
from jaxsfs.abc.analysis.trained import Chooser, Estimator, Fallback, Target
from jaxsfs.abc.dependence import Disequilibrium
from jaxsfs.forests.assessment import Assessment
from jaxsfs.forests.classic import ClassicChooser, ClassicEstimator, Features
from jaxsfs.forests.forest import Forest
from jaxsfs.forests.learned import LearnedChooser, LearnedEstimator
from jaxsfs.forests.linear import Axes
from jaxsfs.forests.misfit import Misfit
from jaxsfs.forests.nearest import Nearest
from jaxsfs.forests.network import Ensemble, Inputs
from jaxsfs.forests.scores import Scale

FORMAT = 4  # earlier ones lack the fields that have defaults

# The names in files, which stay when the code's change. Nothing else can be built from a file.
_CLASSES: dict[str, type] = {
    "Assessment": Assessment,
    "Axes": Axes,
    "Chooser": Chooser,
    "ClassicChooser": ClassicChooser,
    "ClassicEstimator": ClassicEstimator,
    "Columns": Columns,
    "Committee": Ensemble,
    "Dependence": Disequilibrium,
    "Estimator": Estimator,
    "Fallback": Fallback,
    "Features": Features,
    "Forest": Forest,
    "Inputs": Inputs,
    "LearnedChooser": LearnedChooser,
    "LearnedEstimator": LearnedEstimator,
    "Misfit": Misfit,
    "Nearest": Nearest,
    "Scale": Scale,
    "Target": Target,
}
_FIELDS = {"committee": "ensemble"}  # those that the code names otherwise
_STORED_CLASSES, _STORED_FIELDS = ({own: stored for stored, own in names.items()} for names in (_CLASSES, _FIELDS))


def save_trained(trained: Chooser | Estimator, path: PathLike, *, overwrite: bool = False) -> None:
    """Store a trained method, for ``load_trained``."""
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}  # targets share an ensemble, which is stored once

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := names.setdefault(id(value), f"array{len(names)}")] = value
            return ["array", name]
        if is_dataclass(value):
            fields = {_STORED_FIELDS.get(key, key): pack(item) for key, item in vars(value).items()}
            return [_STORED_CLASSES[type(value)], fields]
        if isinstance(value, dict):
            return ["dict", {key: pack(item) for key, item in value.items()}]
        if callable(value):  # a part that is trained only when needed
            return pack(value())
        if isinstance(value, list | tuple):
            return ["list" if isinstance(value, list) else "tuple", list(map(pack, value))]
        return value.item() if isinstance(value, np.generic) else value

    outline = np.frombuffer(json.dumps({"format": FORMAT, "trained": pack(trained)}).encode(), np.uint8)
    with atomic_path(path, overwrite=overwrite) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, outline=outline, **arrays)


def load_trained(path: PathLike) -> Chooser | Estimator:
    """Read what ``save_trained`` wrote."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = dict(archive)
        outline = json.loads(arrays["outline"].tobytes())
        trained = _unpack(outline["trained"], arrays) if outline["format"] in range(1, FORMAT + 1) else None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        trained = None
    if not isinstance(trained, Chooser | Estimator):
        raise InputError(f"{path} is damaged, or is not a trained method in format 1 to {FORMAT}")
    return trained


def _unpack(value: Any, arrays: Mapping[str, Any]) -> Any:
    if not isinstance(value, list):
        return value
    kind, content = value
    if kind == "array":
        return arrays[content]
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(_unpack(item, arrays) for item in content)
    items = {key: _unpack(item, arrays) for key, item in dict(content).items()}
    return items if kind == "dict" else _CLASSES[kind](**{_FIELDS.get(key, key): item for key, item in items.items()})
