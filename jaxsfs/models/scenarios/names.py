"""Pairing a data set's samples with those of a scenario or a table, by name wherever both have one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

# What programs call a sample that nobody named: 2, P2, pop_2.
_NUMBERED = re.compile(r"(p|pop|population|pool|sample|deme)?_?\d+")


def is_numbered(name: str) -> bool:
    return bool(_NUMBERED.fullmatch(_key(name)))


def pair_samples(places: Sequence[str], labels: Sequence[str]) -> list[int] | None:
    """For each of the data's ``labels``, the index of its place; or None if their names disagree.

    ``places`` name what is sampled, and repeat where a population is sampled several times.
    """
    own, theirs = list(map(_key, places)), list(map(_key, labels))
    if len(set(theirs)) < len(theirs):  # only case or punctuation tells them apart
        own, theirs = list(places), list(labels)
    if len(own) != len(theirs):
        return None
    times = Counter(own)
    # Numbered names count only if the data have them all, since programs number from 0 or from 1.
    named = {name for name in own if not is_numbered(name) or (not name.isdecimal() and set(own) <= set(theirs))}
    owners = {row: owner for row, label in enumerate(theirs) if (owner := _owner(label, named))}
    free = list(own)
    for row, owner in owners.items():
        if owner not in free or (theirs[row] != owner and times[owner] == 1):
            return None
        free.remove(owner)
    # A population's later samples must have other names than its own, so it takes those that are left.
    serial = len(set(free) & named) == 1
    for row, name in zip([row for row in range(len(theirs)) if row not in owners], free, strict=True):
        if not (is_numbered(name) or is_numbered(theirs[row]) or (serial and times[name] > 1)):
            return None
        owners[row] = name
    turns = {name: iter([index for index, other in enumerate(own) if other == name]) for name in times}
    return [next(turns[owners[row]]) for row in range(len(theirs))]


def _owner(label: str, names: set[str]) -> str | None:
    """The name that the label is, or else the longest that it holds, as west_1990 holds west."""
    held = [name for name in names if not is_numbered(name) and re.search(rf"(^|_){re.escape(name)}(_|\d|$)", label)]
    return label if label in names else max(sorted(held), key=len, default=None)


def _key(name: str) -> str:
    """Names in scenarios hold no blanks, so North_Island stands for North Island."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")
