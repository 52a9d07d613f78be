"""Text being edited, as a model with its drawing or as a fault at a line."""

import base64
import io
import re
import tempfile
import threading
from functools import lru_cache
from pathlib import Path

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import working_folder
from jaxsfs.io.diyabc.header import read_header
from jaxsfs.io.project_file import OpenProject
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.models.scenarios.scenario import Scenario

_MOST_DRAWN = 24  # scenarios
_drawing = threading.Lock()  # Matplotlib's fonts are shared


def model_of(file: Path, text: str) -> ScenarioModel:
    """What the project's ``file`` would describe if it held ``text``. No data are read."""
    beside = tuple(
        (path.name, path.stat().st_mtime_ns)
        for path in file.parent.glob("*")
        if path.suffix in (".yaml", ".yml", ".txt") and path.is_file()
    )
    return _model(file, text, beside)


@lru_cache(maxsize=16)
def _model(file: Path, text: str, beside: tuple) -> ScenarioModel:
    """``beside`` stands for the Demes files and headers that the text may name."""
    if file.suffix.lower() == ".toml":
        return OpenProject(file, text).model()
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, file.name)).write_text(text, encoding="utf-8")
        confined = working_folder.set(None)  # a header's model names no other file
        try:
            return read_header(copy).model
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(file))) from error
        finally:
            working_folder.reset(confined)


def place_pattern(file: Path) -> re.Pattern[str]:
    """How messages name a line of the file. The number is the first group."""
    return re.compile(rf"(?:scenario \d+, )?{re.escape(str(file))}, line (\d+)(?: \(scenario \d+\))?")


def faulty_line(file: Path, message: str) -> int | None:
    match = place_pattern(file).search(message) or re.search(r"\(at line (\d+), column", message)
    return int(match[1]) if match else None


def drawing(model: ScenarioModel, labels: tuple[str, ...]) -> str:
    """A PNG as an address, in which no name can be more than pixels."""
    from jaxsfs.report.scenarios import plot_scenarios

    if len(model.scenarios) > _MOST_DRAWN:
        model = model.with_scenarios(model.scenarios[:_MOST_DRAWN])
    with _drawing:
        picture, figure = io.BytesIO(), plot_scenarios(model, labels)
        figure.savefig(picture, format="png", dpi=min(110, 6000 / max(figure.get_size_inches())))
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"


def warm_up() -> None:
    """Load Matplotlib before the first drawing is wanted."""
    drawing(ScenarioModel(Scenario("1", "0 sample 1")), ())
