"""The usual histories by name, with their values left open."""

from jaxsfs.inference.fitting.space import Space
from jaxsfs.models import families
from jaxsfs.models.histories import Bottleneck, History, Piecewise
from jaxsfs.models.parameters import Model

GROWTH = History(families.Exponential(), {"growth": None})  # names growth, as leaving the history out does not
HISTORIES: dict[str, History] = {
    "step": Piecewise([None], [None]),
    "recent-growth": Piecewise([None], growths=[None, 0]),
    "bottleneck": Bottleneck(),
    "steps": Piecewise([None, None], [None, None]),
}
_FAMILIES = {
    families.Dip: "bottleneck",
    families.Steps: "piecewise",
    families.Staircase: "skyline",
    families.Rates: "epoch rates",
    families.Written: "intensity",
}


def history_name(model: Model, space: Space) -> str:
    """One step to a smaller size today is a decline, and a stretch of larger size is a boom."""
    family = model.form.family
    if family == families.Exponential():
        return "growth" if "growth" in space.axes or model.growth else "constant"
    if family == HISTORIES["step"].family:
        return "decline" if model.values["size_1"] > 1 else "step"
    if isinstance(family, families.Steps) and not family.curved:
        return "steps"
    if family == HISTORIES["recent-growth"].family and not model.values["growth_1"]:
        return "recent-growth"
    if isinstance(family, families.Dip) and model.values["bottleneck_size"] > 1:
        return "boom"
    return _FAMILIES[type(family)]
