"""A model together with its data."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc.sources import Data, Sources, sample_order
from jaxsfs.data.markers import Markers, Microsatellite
from jaxsfs.data.snps import Design, Snps
from jaxsfs.io.diyabc import header
from jaxsfs.io.diyabc.results import OBSERVED, read_observed
from jaxsfs.io.project_file import OpenProject, read_project_file
from jaxsfs.models.mutation import Stepwise
from jaxsfs.models.scenarios.joint_prior import JointPrior
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.models.scenarios.names import is_numbered
from jaxsfs.stats.summaries import JointSfs, Summary

PROJECT_FILE = "project.toml"


class Project:
    """Scenarios and the data that they are to explain.

    Parameters
    ----------
    model
        A ``ScenarioModel``. Without data, its ``prior`` alone is enough to analyse a table.
    data
        SNPs, or a design alone for simulating without any; or ``Markers``; or a list of one of each. For a project
        read from files that lacks its data file, the error to raise when the data are needed.
    summaries
        A ``JointSfs`` and any ``Statistic``, besides DIYABC's statistics.
    statistics
        Observed statistics by name, where there are no genotypes.
    folder
        Where the project's files are.
    """

    def __init__(
        self,
        model: JointPrior,
        data: Data | InputError,
        *,
        summaries: Summary | Sequence[Summary] = (),
        statistics: Mapping[str, float] | None = None,
        folder: Path | None = None,
    ) -> None:
        self._data = data if isinstance(data, InputError) else Sources(data, summaries)
        self.prior, self.statistics, self.folder = model, statistics, folder
        if self.has_design:
            _require_groups(self.model, self.sources.markers)
            self.prior = self.model.for_samples(self.sources.labels)

    @property
    def model(self) -> ScenarioModel:
        if not isinstance(self.prior, ScenarioModel):
            raise InputError("the project has priors, but no scenarios of populations")
        return self.prior

    def with_summaries(self, *summaries: Summary) -> "Project":
        """The project with these statistics too."""
        data, summaries = self.sources.parts(), (*self.sources.summaries, *summaries)
        return Project(self.model, data, summaries=summaries, statistics=self.statistics, folder=self.folder)

    def with_data(self, data: Data) -> "Project":
        """The model and the summaries with other data, whose samples are put in the project's order."""
        other = Sources(data)
        order = sample_order(self.sample_names, other.labels) if self.sample_names else None
        return Project(self.model, other.parts(order), summaries=self.sources.summaries)

    def for_samples(self, names: Sequence[str]) -> "Project":
        """The project with its samples in the order of these ``names``."""
        if not self.sample_names or (order := sample_order(names, self.sample_names)) == sorted(order):
            return self
        if self.statistics is not None:
            raise InputError(
                f"the data set's statistics are for {', '.join(self.sample_names)}, but the analysis needs the order"
                f" {', '.join(names)}; compute them again in that order, or give the genotypes"
            )
        # A numbered sample takes its name along, or it would be paired by its new position.
        parts = self.sources.parts(order, [self.sample_names[i] for i in order])
        return Project(self.model, parts, summaries=self.sources.summaries, folder=self.folder)

    @property
    def sample_names(self) -> list[str] | None:
        """The data's labels. Those that are only numbered take their population's name, if all scenarios agree."""
        if not self.has_design:
            return None
        labels, sampled = self.sources.labels, {tuple(scenario.sampled) for scenario in self.model.scenarios}
        populations = sampled.pop()
        names = [
            name if is_numbered(label) and not is_numbered(name) else label
            for label, name in zip(labels, populations, strict=True)
        ]
        return list(labels) if sampled or len(set(names)) < len(names) else names

    @property
    def has_design(self) -> bool:
        """Whether it can be simulated."""
        return isinstance(self._data, Sources)

    @property
    def has_genotypes(self) -> bool:
        return self.has_design and self.sources.is_observed

    @property
    def sources(self) -> Sources:
        if isinstance(self._data, InputError):
            raise self._data
        return self._data

    @property
    def design(self) -> Design:
        """That of the SNPs."""
        if self.sources.design is None:
            raise InputError("the project has no SNPs")
        return self.sources.design

    @property
    def snps(self) -> Snps:
        if self.sources.snps is None:
            raise InputError("the project has " + ("a design, but no genotypes" if self.sources.design else "no SNPs"))
        return self.sources.snps

    @property
    def markers(self) -> Markers:
        if self.sources.markers is None:
            raise InputError("the project has no microsatellites or sequences")
        return self.sources.markers


type ProjectLike = Project | PathLike


def load_project(source: ProjectLike) -> Project:
    """Read a project file, a DIYABC header, or a folder that holds either. Nothing is written there."""
    if isinstance(source, Project):
        return source
    path = project_file(source)
    if path.suffix.lower() == ".toml":
        model, data, statistics, joint_sfs = read_project_file(path)
        summaries = [] if joint_sfs is None else [JointSfs(joint_sfs)]
        return Project(model, data, summaries=summaries, statistics=statistics, folder=path.parent)
    read = header.read_header(path)
    if (file := find_file(path.parent, read.data_file)) is None:
        lack = f"{read.data_origin}: the data file {read.data_file[:200]!r} is not in {path.parent}"
        stored = find_file(path.parent, OBSERVED)
        return Project(
            read.model, InputError(lack), statistics=read_observed(stored) if stored else None, folder=path.parent
        )
    return Project(read.model, read.read_data(file), folder=path.parent)


def project_file(source: PathLike) -> Path:
    """The file itself, or the one that counts in a folder."""
    if not (path := Path(source)).is_dir():
        return path
    names = (PROJECT_FILE, *header.NAMES)
    if not (found := [file for name in names if (file := find_file(path, name))]):
        raise InputError(f"{path} holds no project: none of {', '.join(names)}")
    return found[0]


def load_sources(source: PathLike) -> Sources:
    """A project's data alone. A project file need have no scenarios yet."""
    path = project_file(source)
    return Sources(OpenProject(path).data()[0]) if path.suffix.lower() == ".toml" else load_project(path).sources


def observe(data: ProjectLike | Data) -> dict[str, float]:
    """Every statistic of a project's data, or of any SNPs or markers, under DIYABC's names and in its order."""
    return dict(sources_of(data).observed)


def sources_of(data: ProjectLike | Data) -> Sources:
    return Sources(data) if isinstance(data, Snps | Design | Markers | list | tuple) else load_project(data).sources  # type: ignore[arg-type]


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


def _require_groups(model: ScenarioModel, markers: Markers | None) -> None:
    sorts = {(locus.group, isinstance(locus, Microsatellite)) for locus in (markers.loci if markers else ())}
    if sorts != {(number, isinstance(group, Stepwise)) for number, group in enumerate(model.mutation, 1)}:
        wanted = ", ".join("a Stepwise" if stepwise else "a Substitution" for _, stepwise in sorted(sorts))
        raise InputError(f"for these data's groups of loci, the model's mutation must be {wanted or 'left out'}")
