"""How many digits an allele has in a Genepop file, where loci may differ and a spreadsheet may have dropped zeros."""

from collections.abc import Iterable, Sequence

from jaxsfs._runtime.errors import InputError

_NEAR_NINE = 12  # if a first allele is below 10, as when its zero was dropped, the second is seldom past this


class AlleleWidths:
    """``loci`` holds each one's distinct genotypes, as written."""

    def __init__(self, loci: Sequence[set[str]]) -> None:
        self._keeps_zeros = any(field[0] == "0" and len(field) > 1 for own in loci for field in own)
        self._widths = {frozenset(map(len, _typed(own))) for own in loci} - {frozenset[int]()}

    def digits(self, fields: set[str], kind: str | None) -> int:
        """At a locus with these genotypes, and this type if it is tagged with one."""
        typed = _typed(fields)
        widest = max(map(len, typed), default=6)
        if widest == 3:
            return 2 if self._lost_a_zero(typed, kind) else 3
        # Among loci of three digits, 1002 is likelier 001002 without its zeros than 10 and 02.
        wider = any(max(own) > 4 for own in self._widths)
        if widest == 4 and wider and not self._keeps_zeros and all(field[-3:-2] in "0" for field in typed):
            return 3
        return 3 if widest > 4 else 2

    def _lost_a_zero(self, typed: list[str], kind: str | None) -> bool:
        """Whether 102 stands for 0102, and not for one allele."""
        pairs = [own for own in self._widths if max(own) == 4]
        if self._keeps_zeros or not pairs or kind not in (None, "A", "X"):
            return False
        if 2 * sum(0 < int(field) % 100 <= _NEAR_NINE for field in typed) <= len(typed):
            return False
        if kind != "A" and not any(3 in own for own in pairs):
            raise InputError(
                f"{min(typed)} may be one allele, or two whose leading zero was dropped; restore the zeros, or tag the"
                " locus's name with <H> for haploid or <A> for diploid"
            )
        return True


def is_unclear(field: str, digits: int) -> bool:
    """Dropped zeros leave no doubt, unless two of a first allele's three are lost."""
    return (digits, len(field)) == (3, 4) and int(field) > 0


def _typed(fields: Iterable[str]) -> list[str]:
    return [field for field in fields if field.isascii() and field.isdecimal() and field.strip("0")]
