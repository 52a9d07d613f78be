"""Reference tables to and from DIYABC's files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike, atomic_path, require_writable, write_text
from jaxsfs.abc.project import Project, ProjectLike, find_file, load_project
from jaxsfs.abc.tables.manifest import IMPORTED, new_manifest
from jaxsfs.abc.tables.staleness import prior_mismatch
from jaxsfs.abc.tables.store import Chunk, Store
from jaxsfs.abc.tables.table import Table, matching_table, open_table
from jaxsfs.io.diyabc import header, results
from jaxsfs.io.text import some
from jaxsfs.models.scenarios.expressions import NAME
from jaxsfs.models.scenarios.model import Draws, ScenarioModel

_REMEDY = "Undo the change, or make a new table with 'abc simulate' or 'abc run'"


def export_table(project: ProjectLike, table: Table | PathLike, to: PathLike, *, overwrite: bool = False) -> Table:
    """Write a table, or a run's, as the three files that abcranger reads, into the folder ``to``. Returns it."""
    project, folder = load_project(project), Path(to)
    table = matching_table(project, table)
    names, observed = table.statistic_names, table.observed
    if project.statistics is not None and set(names) <= set(project.statistics):
        observed = np.array([project.statistics[name] for name in names])
    if observed is None or not len(table):
        raise InputError("the table has no records yet" if not len(table) else "the table has no observed statistics")
    if project.folder is not None and folder.resolve() == project.folder.resolve():
        raise InputError(f"{folder} is the project's own folder, which is only read; export into another")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    model = project.model
    design, markers = (project.sources.design, project.sources.markers) if project.has_design else (None, None)
    texts = {
        header.NAMES[0]: header.format_header(model, design.kinds.tolist() if design else ["A"], markers, names),
        results.OBSERVED: results.format_observed(dict(zip(names, observed, strict=True))),
    }
    for name in (*texts, results.TABLE):
        require_writable(folder / name, overwrite=overwrite)
    with atomic_path(folder / results.TABLE, overwrite=overwrite) as temporary, temporary.open("wb") as file:
        counts = np.zeros(len(model.scenarios), int)
        file.write(results.table_head(model, counts.tolist(), len(names)))
        for chunk in table.chunks():
            file.write(results.table_records(model, Draws(*chunk[:2]), chunk.statistics))
            counts += np.bincount(chunk.scenarios - 1, minlength=len(counts))
        file.seek(0)
        file.write(results.table_head(model, counts.tolist(), len(names)))
    for name, text in texts.items():
        write_text(folder / name, text, overwrite=overwrite)
    renamed = [f"{name} as {plain}" for name, plain in header.plain_names(model).items()]
    return replace(table, notes=[f"For abcranger's sake the header has {some(renamed)}."] if renamed else [])


def import_table(project: ProjectLike, out: PathLike, *, source: PathLike | None = None) -> Table:
    """Copy DIYABC's ``reftableRF.bin`` into the run's folder ``out``.

    ``source`` is that file or its folder, by default the project's. The ``statobsRF.txt`` beside it names the columns,
    and is kept as the observed statistics, since it follows the same definitions as the records.
    """
    project = load_project(project)
    if (place := project.folder if source is None else Path(source)) is None:
        raise InputError(f"name the {results.TABLE} to import")
    if Store.open(out) is not None:
        raise InputError(f"{out} holds a table already; import into another folder")
    Store.require_writable(out)
    folder = place if place.is_dir() else place.parent
    file = (find_file(folder, results.TABLE) or folder / results.TABLE) if place.is_dir() else place
    binary = results.BinaryTable(file, project.model)
    observed_file = find_file(folder, results.OBSERVED) or folder / results.OBSERVED
    observed = results.read_observed(observed_file)
    if len(observed) != binary.statistics:
        raise InputError(
            f"{binary.path} has {binary.statistics:,} statistics, but {observed_file} has {len(observed):,}"
        )
    _require_same_model(project, folder)
    _require_known_filter(project, binary.path)
    if project.has_genotypes:
        _require_same_data(project, observed, observed_file)
    manifest, count, drawn = new_manifest(project, IMPORTED, None, observed), 0, list[Draws]()
    with Store.staged(out, manifest) as store:
        for draws, statistics in binary.chunks(manifest["chunk"]):
            drawn.append(draws)
            store.write(count, Chunk(*draws, statistics))
            count += len(statistics)
        if not count:
            raise InputError(f"{binary.path} holds no whole record")
        if cause := prior_mismatch(project.model, Draws(*map(np.concatenate, zip(*drawn, strict=True)))):
            raise InputError(f"{binary.path} was made under another header: {cause}. {_REMEDY}")
    table = open_table(out, project)
    if table.manifest != store.manifest:
        raise InputError(f"another run has just put a table in {out}; import into another folder")
    notes = [f"{binary.path} stops after {count:,} of its {binary.records:,} records."] * (count < binary.records)
    return replace(table, notes=notes)


def _require_same_model(project: Project, folder: Path) -> None:
    path = find_file(folder, header.NAMES[0])
    if path and _outline(header.read_header(path).model) != _outline(project.model):
        raise InputError(f"{path} has other scenarios or priors than the project. {_REMEDY}")


def _require_known_filter(project: Project, path: Path) -> None:
    """DIYABC simulates only the MAF or MRC in the data file's title."""
    design = project.sources.design if project.has_design else None
    if design and (design.filtered_upstream or design.mac > 1):
        raise InputError(
            f"the data have passed a filter ({design.filter_text}) that DIYABC did not simulate in {path};"
            " make a new table with 'abc simulate' or 'abc run'"
        )


def _outline(model: ScenarioModel) -> list[str]:
    """The scenarios with each name's prior in its place, which renaming leaves alone."""
    lines = [line for scenario in model.scenarios for line in scenario.lines]
    return [NAME.sub(lambda name: str(model.priors.get(name[0], name[0])), line) for line in lines] + list(
        map(str, model.mutation)
    )


def _require_same_data(project: Project, observed: Mapping[str, float], path: Path) -> None:
    """Compare the diversities, as far as DIYABC's treatment of tiny samples, of MAF 0 and of gaps can move them."""
    sources, ours, slack = project.sources, project.sources.observed, dict[str, float]()
    if design := sources.design:
        shares = (design.observations < 2).mean(1) + (0.01 if design.maf == 0 and design.depths is None else 1e-6)
        slack = {f"HWm_{sample}": share for sample, share in enumerate(shares, 1)}
    gaps = bool(
        sources.marker_statistics and sources.marker_statistics.sequences and sources.marker_statistics.layout[1]
    )
    slack |= {name: 1e-6 for name in ours if name.startswith("HET_" if gaps else ("HET_", "NSS_"))}
    for name, allowed in slack.items():
        if abs(observed.get(name, np.nan) - ours[name]) > allowed:
            raise InputError(
                f"{path} was not computed from the project's data as they are now: its {name} is {observed[name]:.6g},"
                f" not {ours[name]:.6g}"
            )
