"""The gene flow that real populations have and scenarios leave out."""

from jaxsfs._runtime.errors import InputError
from jaxsfs.models.scenarios.events import Migrate
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.models.scenarios.priors import Prior
from jaxsfs.models.scenarios.scenario import Scenario

MIGRANTS = 0.05, 0.6  # into a population from each of two others, in a generation; log-uniform

_MOST_SOURCES = 4
_LEAST_SIZE = 10  # added to a population's, so that a tiny one's rate stays below 1
_FLOW = "unmodelled.migrants"


def with_weak_migration(model: ScenarioModel) -> ScenarioModel | None:
    """The same scenarios, with migration among their sampled populations for as long as those last.

    Rates are uneven, and a scenario's own routes stay. None if no route is left, or a scenario cannot take them.
    """
    priors = model.historical | {_FLOW: Prior("LU", *MIGRANTS)}
    added = list(map(_routes, model.scenarios))
    priors |= {name: Prior("UN", 0, 2) for routes in added for name in routes}
    try:
        scenarios = [
            Scenario(
                dict(zip(scenario.names, scenario.sizes, strict=True)),
                [*routes.values(), *scenario.events],
                weight=scenario.weight,
                conditions=scenario.conditions,
            )
            for scenario, routes in zip(model.scenarios, added, strict=True)
        ]
        wider = ScenarioModel(scenarios, priors, model.conditions, mutation=model.mutation, draw_until=model.draw_until)
    except InputError:  # past the limit of events or of migrating populations
        return None
    return wider if any(added) else None


def _routes(scenario: Scenario) -> dict[str, Migrate]:
    """By the name of the factor in each one's rate."""
    sampled = sorted({int(event.population) for event in scenario.samples})
    modelled = {(event.population, event.source) for event in scenario.events if isinstance(event, Migrate)}
    routes = {}
    for place, own in enumerate(sampled):
        sources = [*sampled[place + 1 :], *sampled[:place]][:_MOST_SOURCES]
        for source in sources:
            if (own, source) not in modelled:
                name, size = f"{_FLOW}.{own}.{source}", scenario.sizes[own - 1]
                rate = f"{min(2 / len(sources), 1):.2f}*{_FLOW}*{name}/({size}+{_LEAST_SIZE})"
                routes[name] = Migrate(0, own, source, rate)
    return routes
