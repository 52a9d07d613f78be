import time

import numpy as np
import pytest
from scipy import stats

from jaxsfs import InputError
from jaxsfs.abc import Merge, Prior, Resize, Sample, Scenario, ScenarioModel, Split
from jaxsfs.models.scenarios.expressions import Expression
from jaxsfs.models.scenarios.steps import FOREVER

TWO = "0 sample 1\n0 sample 2\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a-b+c", 8),
        ("150+a", 157),
        ("1-b", -2),
        ("1e3", 1000),
        ("a-b-c", 0),
        ("a+b*c", 19),
        ("(a-b)/c", 1),
        ("-a*-b", 21),
    ],
)
def test_expressions_are_read_in_full(text, value):
    assert Expression(text).evaluate({"a": 7, "b": 3, "c": 4}) == value


@pytest.mark.parametrize("text", ["", "a+", "2a", "(a", "a)", "a b", "a**2", "__import__('os')", "1,5", "(" * 300])
def test_malformed_expressions_are_refused(text):
    with pytest.raises(InputError):
        Expression(text)


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("UN[2,9,0,0]", stats.uniform(0, 10)),
        ("loguniform(2, 9)", stats.loguniform(1, 10)),
        ("NO[2,9,4,3]", stats.norm(4, 3)),
        ("no[2,9,-4,1]", stats.norm(-4, 1)),
        ("LN[2,9,4,3]", stats.lognorm(np.log(3), scale=4)),
        ("GA[2,9,4,0.5]", stats.gamma(0.5, scale=8)),
        ("GA[2,9,1,20]", stats.gamma(20, scale=0.05)),
    ],
)
def test_priors_are_scipys_laws_truncated(text, law):
    shares = np.linspace(0, 1, 11)
    values = Prior.parse(text).quantile(shares)
    np.testing.assert_allclose((law.sf(2) - law.sf(values)) / (law.sf(2) - law.sf(9)), shares, atol=1e-9)


@pytest.mark.parametrize("text", ["UN[5,1]", "LU[0,1]", "NO[0,1]", "NO[100,200,0,1]", "XX[0,1]", "UN[0,nan]", "UN[1]"])
def test_unusable_priors_are_refused(text):
    with pytest.raises(InputError):
        Prior.parse(text)


def test_objects_names_and_lines_make_the_same_scenario():
    events = [
        Sample(0, "a"),
        Sample(0, "c"),
        Resize("t-d", "c", 9),
        Split("t", "c", "a", "b", "r"),
        Merge(99, "a", "b"),
    ]
    lines = "0 SAMPLE 1 5 5\n0 sample 3\nt - d varne 3 9\nt split 3 1 2 r # admixture\n\n99 merge 1 2"
    assert Scenario({"a": "N", "b": 50, "c": "2*N"}, events).lines == Scenario("N 50 2*N", lines).lines


def test_sizes_and_times_are_rounded_but_rates_and_factors_are_not():
    scenario = Scenario("N f*N 10", "0 sample 1\nt split 1 2 3 r\n9 merge 2 3")
    model = ScenarioModel(scenario, {"r": "UN[0,1]", "N": "UN[1,3]", "t": 4.4, "f": "UN[1,2]", "spare": "UN[0,1]"})
    rate, size, factor = model.draw(0, 4000, 0).parameters.T
    assert model.parameters == ("r", "N", "f") and len(set(rate)) == len(set(factor)) == 4000
    assert stats.chisquare(np.bincount(size.astype(int))[1:], [1000, 2000, 1000]).pvalue > 1e-4


@pytest.mark.parametrize(("draw_until", "share"), [(True, 0.25), (False, 0.25 * 0.5 / (0.25 * 0.5 + 0.75))])
def test_conditions_bind_only_scenarios_with_both_names(draw_until, share):
    scenarios = [Scenario("9 9", TWO + "b merge 1 2\na varNe 1 5"), Scenario("9 9", TWO + "b merge 1 2", weight=3)]
    model = ScenarioModel(scenarios, {"a": "UN[0,1e6]", "b": "UN[0,1e6]"}, ["a<b"], draw_until=draw_until)
    scenario, values = model.draw(0, 8000, 1)
    assert stats.binomtest(int((scenario == 1).sum()), 8000, share).pvalue > 1e-4
    assert stats.kstest(values[scenario == 1, 1] / 1e6, lambda x: x**2).pvalue > 1e-4
    assert stats.kstest(values[scenario == 2, 1] / 1e6, "uniform").pvalue > 1e-4
    assert np.isnan(values[scenario == 2, 0]).all()


def test_a_draw_depends_only_on_its_seed_and_index():
    model = ScenarioModel(Scenario("N", "0 sample 1"), {"N": "UN[1,1e9]"})
    whole = model.draw(0, 900, 5).parameters
    np.testing.assert_array_equal(model.draw(250, 700, 5).parameters, whole[250:700])
    assert len(np.union1d(whole, model.draw(0, 900, 6).parameters)) == 1800
    pieces = [model.draw(start, start + 100, 5).parameters for start in range(0, 900, 100)]
    np.testing.assert_array_equal(np.concatenate(pieces), whole)


def test_a_fault_too_rare_to_rehearse_is_redrawn():
    model = ScenarioModel(Scenario("N", "0 sample 1"), {"N": "UN[0.4,5000]"})
    whole = model.draw(0, 200_000, 0).parameters
    assert whole.min() == 1 and len(whole) == 200_000
    pieces = [model.draw(start, start + 1000, 0).parameters for start in range(0, 200_000, 1000)]
    np.testing.assert_array_equal(np.concatenate(pieces), whole)


def test_a_size_change_at_a_negative_time_lasts_to_the_present():
    model = ScenarioModel(Scenario("500 900", TWO + "20-d varNe 1 7\n20 merge 2 1"), {"d": "UN[1,50]"})
    steps = model.steps(model.given(1, [[5], [35]])).plain()
    spans = [
        sorted((size, span) for size, span in zip(*row, strict=True) if 0 < span < FOREVER / 2)
        for row in zip(steps.size, steps.generations, strict=True)
    ]
    assert spans == [[(7, 5), (500, 15), (900, 20)], [(7, 20), (900, 20)]]


def test_equal_times_keep_the_written_order():
    ScenarioModel(Scenario("9 9 9", TWO + "5 merge 3 2\n5 merge 1 3"))
    with pytest.raises(InputError, match="lineages are left over in populations 1 and 3"):
        ScenarioModel(Scenario("9 9 9", TWO + "5 merge 1 3\n5 merge 3 2"))


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ("t merge 1 3", "left over in populations 1 and 2"),
        ("t merge 1 4", "event 3: unknown population '4'"),
        ("t merge 1 1", "event 3: .* names a population twice"),
        ("T merge 1 2", "scenario 1, event 3: unknown name 'T'.* one for t"),
        ("t merge 1", "should read: time merge into population"),
        ("t wander 1 2", "is not an event"),
        ("50 merge 1 2\nt migrate 1 2 0.01", "event 4: .* is older than one of its populations in some draws"),
        ("0 migrate 1 2 0.01\nt migrate 1 2 0", "left over in populations 1 and 2"),
        ("0 migrate 1 3 0.01\n0 migrate 2 3 2", "the rate 2 is outside"),
        ("t merge 1 2\n0 growth 1 -0.01", "population 1 keeps growing into the past"),
        ("t split 3 1 2 0.5\n200 merge 1 2", "event 3: 't split 3 1 2 0.5' finds no lineages"),
        ("t split 2 1 3 1.5\n200 merge 1 3", "the rate 1.5 is outside"),
        ("200 merge 1 2\n5 varNe 1 t-50", r"event 4: the size t-50 is outside .* such as t = \d+"),
        ("t merge 3 2\n50 merge 1 3", "left over .* in some draws, such as t = "),
    ],
)
def test_broken_scenarios_are_refused_with_their_line(events, message):
    with pytest.raises(InputError, match=message):
        ScenarioModel(Scenario("9 9 9", TWO + events), {"t": "UN[10,100]"})


def test_without_draw_until_impossible_orders_are_dropped():
    model = ScenarioModel(Scenario("9 9 9", TWO + "t merge 3 2\n50 merge 1 3"), {"t": "UN[10,100]"}, draw_until=False)
    assert model.draw(0, 1000, 0).parameters.max() == 50


def ordered(count):
    names = [f"t{i}" for i in range(count)]
    scenario = Scenario("9", ["0 sample 1", *(f"{name} varNe 1 9" for name in names)])
    return ScenarioModel(scenario, dict.fromkeys(names, "UN[1,1e6]"), [f"t{i}<t{i + 1}" for i in range(count - 1)])


def test_rare_conditions_are_met_and_hopeless_ones_refused():
    assert (np.diff(ordered(8).draw(0, 10, 0).parameters) > 0).all()
    start = time.process_time()
    with pytest.raises(InputError, match=r"scenario 1.*t0<t1.* held in \d of"):
        ordered(12)
    assert time.process_time() - start < 30  # a loop until success would take days


def test_samples_are_matched_to_the_data_by_name():
    scenario = Scenario({"a": 1, "b": 2}, "0 sample a\n5 sample b\n9 merge a b")
    assert scenario.for_samples(["B", "A"]).lines == ["1 2", "5 sample 2", "0 sample 1", "9 merge 1 2"]
    assert scenario.for_samples(["P1", "P2"]) is scenario
    with pytest.raises(InputError, match="samples a, b, but the data's samples are b, y"):
        scenario.for_samples(["b", "y"])
    with pytest.raises(InputError, match="2 sample events, but the data have 3"):
        scenario.for_samples(["a", "b", "c"])
