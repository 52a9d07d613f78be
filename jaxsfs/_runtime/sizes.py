"""Few distinct sizes for arrays, as each one is compiled anew."""


def power_of_two(value: float, most: int) -> int:
    """The largest that is within both, or else 1."""
    return 1 << (max(int(min(value, most)), 1).bit_length() - 1)


def few_sizes(least: int) -> int:
    """Rounded up to one of four sizes in each doubling."""
    step = 1 << max(int(least).bit_length() - 3, 0)
    return max(-(-int(least) // step), 1) * step
