"""The sections of a header that describe microsatellites and sequences, and how their groups mutate."""

import re
from collections.abc import Iterator, Sequence

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.markers import Markers, Microsatellite
from jaxsfs.data.snps import require_kind
from jaxsfs.io.diyabc.lines import COUNT, Lines
from jaxsfs.io.markers import Use
from jaxsfs.io.text import fault
from jaxsfs.models.mutation import SUBSTITUTION_MODELS, Mutation, Quantity, Stepwise, Substitution
from jaxsfs.models.scenarios.priors import Prior

_LOCUS = rf".*?(?:< ?(\w) ?> ?)?\[(?:(M)\] ?G{COUNT} {COUNT} {COUNT}|(S)\] ?G{COUNT}(?: {COUNT})?)"

_KEYWORDS = {"M": ("MU", "P", "SNI"), "S": ("MU", "K1", "K2")}
_NUMBER = r"([-+\d.e]+)"
_GAMMA = rf"GA ?\[ ?{_NUMBER} ?, ?{_NUMBER} ?,[^,]*, ?{_NUMBER} ?\]"


def read_groups(lines: Lines, count_line: int, count: str) -> tuple[list[Use], list[Mutation]]:
    """From the first locus on."""
    uses: list[Use] = []
    while not uses or lines.peek(r".*\[[MS]\] ?G\d.*"):
        number, match = lines.take(_LOCUS, "locus1 <A> [M] G1 2 40' or 'locus2 <M> [S] G2 600")
        with lines.at(number):
            kind, motif = match[1] and require_kind(match[1]), int(match[4]) if match[2] else None
        uses.append(Use(int(match[3] or match[7]), kind, motif, int(match[5] or 0), lines.place(number)))
    lines.require_count(count_line, count, len(uses), "loci")
    count_line, counts = lines.take(rf"group priors ?\( ?{COUNT} ?\)", "group priors (1)")
    groups, used = list[Mutation](), {use.group for use in uses}
    while not groups or lines.peek(r"group G\d+ ?\[[MS]\]"):
        number, title = lines.take(rf"group G{len(groups) + 1} ?\[([MS])\]", f"group G{len(groups) + 1} [M]")
        groups.append(_read_group(lines, number, title[1].upper()))
        if len(groups) not in used:
            raise fault(lines.path, number, "no locus is in this group")
    lines.require_count(count_line, counts[1], len(groups), "groups")
    for use in uses:
        if use.group and (
            use.group > len(groups) or isinstance(groups[use.group - 1], Stepwise) != (use.motif is not None)
        ):
            raise InputError(f"{use.origin}: there are no priors for a group G{use.group} of this sort of locus")
    return uses, groups


def _read_group(lines: Lines, start: int, letter: str) -> Mutation:
    quantities = []
    for keyword in _KEYWORDS[letter]:
        number, mean = lines.take(rf"MEAN{keyword} (.+)", f"MEAN{keyword} UN[1e-4,1e-3,0,0]")
        with lines.at(number):
            prior = Prior.parse(mean[1])
        number, law = lines.take(rf"GAM{keyword} {_GAMMA}", f"GAM{keyword} GA[1e-5,1e-2,Mean_u,2]")
        with lines.at(number):
            quantities.append(Quantity(prior, *map(_number, law.groups())))
    if letter == "M":
        with lines.at(start):
            return Stepwise(*quantities)
    number, model = lines.take(rf"MODEL (\w+) {_NUMBER} {_NUMBER}", "MODEL K2P 10 2.00")
    with lines.at(number):
        name = Substitution.model_name(model[1])
        used = quantities[: 1 + SUBSTITUTION_MODELS[name]]
        return Substitution(*used, model=name, invariant=_number(model[2]), gamma_shape=_number(model[3]))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text[:20]!r} is not a number") from None


def group_lines(markers: Markers | None, groups: Sequence[Mutation]) -> Iterator[str]:
    """Both sections. Without ``markers``, one locus stands for each group."""
    loci = [
        (
            locus.name,
            locus.kind,
            locus.group,
            f"{locus.motif} {locus.states}" if isinstance(locus, Microsatellite) else locus.sites,
        )
        for locus in (markers.loci if markers else ())
    ] or [("locus", "A", number, "2 40" if group.letter == "M" else 1) for number, group in enumerate(groups, 1)]
    yield f"loci description ({len(loci)})"
    for name, kind, number, shape in loci:
        yield f"{re.sub(r'[^!-~]', '_', name)} <{kind}> [{groups[number - 1].letter}] G{number} {shape}"
    yield from ("", f"group priors ({len(groups)})")
    for number, group in enumerate(groups, 1):
        yield f"group G{number} [{group.letter}]"
        quantities = [*group.quantities.values(), *[Quantity(Prior.parse(1))] * 2]
        for keyword, quantity in zip(_KEYWORDS[group.letter], quantities, strict=False):
            yield f"MEAN{keyword} {quantity.mean}"
            yield f"GAM{keyword} GA[{quantity.low:.12g},{quantity.high:.12g},Mean,{quantity.shape:.12g}]"
        if isinstance(group, Substitution):
            yield f"MODEL {group.model.replace('JC', 'JK')} {group.invariant:g} {group.gamma_shape:g}"
