"""Demes files, and one population's history from one."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jaxsfs._runtime.errors import InputError, located, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs.io.text import open_text, place, some, typography_hint
from jaxsfs.models.histories import MAX_PLOIDY, Piecewise

MAX_CHARACTERS = 200_000
_MAX_NODES, _MAX_DEPTH = 200_000, 50
_MAX_ENTRIES = 2_000  # the library compares each migration or pulse with every other


class DemesHistory(Piecewise):
    """``individuals`` is N₀, the size to which the others are relative."""

    individuals: float


def read_demes(path: PathLike, *, deme: str | None = None, ploidy: int = 2) -> DemesHistory:
    """The history of one deme and its ancestors, back from the deme's end, in coalescent units.

    ``deme`` may be left out if only one lasts to the end. No migrant or pulse may reach that line of descent.
    """
    path, ploidy = Path(path), require_count("ploidy", ploidy, 1, MAX_PLOIDY)
    graph = resolve(read_document(path), path).in_generations()
    with located(str(path)):
        epochs = _epochs(graph, deme)
        size, end = epochs[0].end_size, epochs[0].end_time
        unit = ploidy * size
        growths = [math.log(epoch.end_size / epoch.start_size) / epoch.time_span * unit for epoch in epochs]
        history = DemesHistory(
            [(epoch.end_time - end) / unit for epoch in epochs[1:]],
            [epoch.end_size / size for epoch in epochs[1:]],
            growths if any(growths) else None,
        )
    history.individuals = size
    return history


def read_document(path: Path) -> Any:
    """The file's tables and lists, as written."""
    import demes

    with open_text(path) as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path} is past the limit of {MAX_CHARACTERS:,} characters")
    if not text.strip():
        raise InputError(f"{path} is empty")
    with _invalid(path, typography_hint(text)):
        if "*" in text:
            _require_few_nodes(text)
        document = demes.loads_asdict(text)
        _require_few_entries(document)
    return document


def _require_few_nodes(text: str) -> None:
    """Aliases can expand a small file without bound."""
    from ruamel import yaml

    nodes, sizes, opened = 0.0, dict[str, float](), []
    for event in yaml.YAML(typ="safe").parse(text):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            sizes[event.anchor] = math.inf  # until it ends, as it may not hold itself
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = nodes - before
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if nodes > _MAX_NODES or len(opened) > _MAX_DEPTH:
            raise ValueError(f"with its aliases it is past the limit of {_MAX_NODES:,} values in {_MAX_DEPTH} levels")


def _require_few_entries(document: Any) -> None:
    migrations, default = document.get("migrations", ()), document.get("defaults", {}).get("migration", {})
    groups = [migration.get("demes", default.get("demes", ())) for migration in migrations]
    routes = sum(max(1, len(group) * (len(group) - 1)) for group in groups)
    if max(routes, len(document.get("pulses", ())), len(document.get("demes", ()))) > _MAX_ENTRIES:
        raise ValueError(f"it is past the limit of {_MAX_ENTRIES:,} demes, pulses or one-way migrations")


def resolve(document: Any, path: Path, hint: str = "") -> Any:
    """The graph, with all that the document leaves implicit."""
    import demes

    with _invalid(path, hint):
        return demes.Graph.fromdict(document)


def require_supported(deme: Any) -> None:
    if any(epoch.size_function == "linear" or epoch.selfing_rate or epoch.cloning_rate for epoch in deme.epochs):
        raise InputError(f"deme {deme.name} has linear change, selfing or cloning, which the model lacks")


@contextmanager
def _invalid(path: Path, hint: str = "") -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # that simultaneous pulses go in order, as they do here too
            yield
    except Exception as error:  # the library raises those of Python and of its YAML parser
        mark = getattr(error, "problem_mark", None)
        cause = " ".join(str(getattr(error, "problem", None) or error).split())[:300]
        where = place(path, mark.line + 1) + ": this" if mark else path
        raise InputError(f"{where} is not a valid Demes file: {cause}{hint}") from error


def _epochs(graph: Any, name: str | None) -> list[Any]:
    """From the most recent."""
    latest = min(deme.end_time for deme in graph.demes)
    fitting = [deme for deme in graph.demes if (deme.end_time == latest if name is None else deme.name == name)]
    if len(fitting) != 1:
        raise InputError(f"choose the sampled deme with --deme: {some([deme.name for deme in graph.demes])}")
    (deme,), epochs = fitting, []
    until = deme.end_time
    while True:
        arrivals = [m for m in graph.migrations if m.dest == deme.name and m.start_time > until and m.rate]
        if len(deme.ancestors) > 1 or arrivals or any(p.dest == deme.name and p.time >= until for p in graph.pulses):
            raise InputError(
                f"deme {deme.name} receives genes from others, and the likelihood is that of one population;"
                " simulate the scenario and use epoch_rates, or the forests"
            )
        require_supported(deme)
        epochs += [_cut(epoch, until, deme) for epoch in reversed(deme.epochs) if epoch.start_time > until]
        if not deme.ancestors:
            return epochs
        until, deme = deme.start_time, graph[deme.ancestors[0]]


def _cut(epoch: Any, until: float, deme: Any) -> Any:
    """The part of an ancestor's epoch that precedes the branching."""
    if epoch.end_time >= until:
        return epoch
    fields = {"start_time": epoch.start_time, "start_size": epoch.start_size, "size_function": epoch.size_function}
    return type(epoch)(end_time=until, end_size=deme.size_at(until), **fields)
