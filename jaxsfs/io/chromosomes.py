"""Sex chromosomes and organelles, by the names that reference genomes give them."""

import re

_PATTERNS = {
    # RefSeq's and GenBank's numbers are those of the human, mouse and chicken references.
    "X": r"x[lr12]?|nc_000023|cm000685|nc_000086|nc_004354",
    "Y": r"y[12]?|nc_000024|cm000686|nc_000087|nc_024512",
    "Z": r"z[12]?|nc_006127|nc_052572",
    "W": r"w[12]?|nc_006126|nc_052571",
    "M": r"m|mt|mtdna|mit|mito|mitogenome|mitochondri(a|on|al)|nc_012920|nc_005089|nc_024511|nc_053523",
    "C": r"pt|pltd|cp|cpdna|chloro|chloroplast|plastid|plastome|apicoplast",
}
_PREFIX = r"(?:(?:chr|chrom|chromosome|super|scaffold|lg|group)[_. -]?)?"
_SUFFIX = r"(?:\.\d+|[_-].+)?"  # a version, or an unplaced piece as in chrX_random
_KINDS = re.compile(_PREFIX + "(?:" + "|".join(f"(?P<{k}>{p})" for k, p in _PATTERNS.items()) + ")" + _SUFFIX)
_ROMAN = re.compile(_PREFIX + r"(ix|xi)")


def chromosome_kind(name: str, *, roman: bool = False) -> str:
    """X, Y, Z or W, M for a mitochondrion, C for a plastid, and A for any other, as X is among numerals."""
    if name == "ChrC":  # Arabidopsis; elsewhere C may be a lettered autosome
        return "C"
    match = _KINDS.fullmatch(name.casefold())
    return str(match.lastgroup) if match and not (roman and match.lastgroup == "X") else "A"


def numbers_in_roman(names: list[str]) -> bool:
    """Beside IX or XI, as in yeast, X is the numeral for ten."""
    return any(_ROMAN.fullmatch(name.casefold()) for name in names)


def chromosome_kinds(names: list[str]) -> list[str]:
    """The kind of each contig of one genome."""
    roman = numbers_in_roman(names)
    return [chromosome_kind(name, roman=roman) for name in names]
