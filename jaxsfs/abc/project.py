"""A model together with its data."""

from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import TypeAlias

from jaxsfs._runtime.errors import InputError, located
from jaxsfs._runtime.files import PathLike
from jaxsfs.data.snps import Design, Snps
from jaxsfs.io.diyabc import header
from jaxsfs.io.diyabc.results import OBSERVED, read_observed
from jaxsfs.io.project_file import read_project_file
from jaxsfs.io.snps import read_snps
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.stats.snps import SnpStatistics

PROJECT_FILE = "project.toml"


class Project:
    """Scenarios and the data that they are to explain.

    Parameters
    ----------
    data
        SNPs, or a design alone for simulating without any. For a project read from files that lacks its data file,
        the error to raise when the data are needed.
    statistics
        Observed statistics by name, where there are no SNPs.
    folder
        Where the project's files are.
    """

    def __init__(
        self,
        model: ScenarioModel,
        data: Snps | Design | InputError,
        *,
        statistics: Mapping[str, float] | None = None,
        folder: Path | None = None,
    ) -> None:
        if not isinstance(data, Snps | Design | InputError):
            raise InputError("a project's data are SNPs, as from read_snps, or a Design")
        self._data, self.statistics, self.folder = data, statistics, folder
        if self.has_design:
            matched = [scenario.for_samples(self.design.labels) for scenario in model.scenarios]
            if matched != list(model.scenarios):
                model = ScenarioModel(matched, model.priors, model.conditions, draw_until=model.draw_until)
        self.model = model

    @property
    def has_design(self) -> bool:
        return not isinstance(self._data, InputError)

    @property
    def has_snps(self) -> bool:
        return isinstance(self._data, Snps)

    @property
    def design(self) -> Design:
        return self._data if isinstance(self._data, Design) else self.snps.design

    @property
    def snps(self) -> Snps:
        if isinstance(self._data, Snps):
            return self._data
        raise (
            self._data
            if isinstance(self._data, InputError)
            else InputError("the project has a design, but no genotypes")
        )


ProjectLike: TypeAlias = Project | PathLike


def load_project(source: ProjectLike) -> Project:
    """Read a project file, a DIYABC header, or a folder that holds either. Nothing is written there."""
    if isinstance(source, Project):
        return source
    path = Path(source)
    if path.is_dir():
        names = (PROJECT_FILE, *header.NAMES)
        found = [file for name in names if (file := find_file(path, name))]
        if not found:
            raise InputError(f"{path} holds no project: none of {', '.join(names)}")
        path = found[0]
    if path.suffix.lower() == ".toml":
        model, data = read_project_file(path)
        if "path" in data:
            return Project(model, read_snps(**data), folder=path.parent)
        statistics = read_observed(data.pop("statistics")) if "statistics" in data else None
        with located(str(path)):
            design = (
                Design.of_individuals(**data) if "individuals" in data else Design.of_pools(data.pop("pools"), **data)
            )
        return Project(model, design, statistics=statistics, folder=path.parent)
    read = header.read_header(path)
    if (file := find_file(path.parent, read.data_file)) is None:
        lack = f"{read.data_origin}: the data file {read.data_file[:200]!r} is not in {path.parent}"
        stored = find_file(path.parent, OBSERVED)
        return Project(
            read.model, InputError(lack), statistics=read_observed(stored) if stored else None, folder=path.parent
        )
    return Project(read.model, read_snps(file, loci=read.loci), folder=path.parent)


def observe(data: ProjectLike | Snps) -> dict[str, float]:
    """Every SNP statistic of a project's data, or of any SNPs, under DIYABC's names and in its order."""
    if isinstance(data, Snps):
        statistics = SnpStatistics(len(data.design.labels))
        return dict(zip(statistics.names, statistics.of(data).tolist(), strict=True))
    return observe(load_project(data).snps)


def find_file(folder: Path, name: str) -> Path | None:
    """The file of this name, or else the one that a project copied from Windows means by it."""
    try:
        if (folder / name).is_file():
            return folder / name
        wanted = PureWindowsPath(name).name.casefold()
        alike = [path for path in folder.iterdir() if path.name.casefold() == wanted]
    except (OSError, ValueError):
        return None
    return alike[0] if len(alike) == 1 else None
