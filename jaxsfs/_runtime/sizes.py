"""Few distinct sizes for arrays, as each one is compiled anew."""


def power_of_two(value: float, most: int) -> int:
    """The largest that is within both, or else 1."""
    return 1 << (max(int(min(value, most)), 1).bit_length() - 1)
