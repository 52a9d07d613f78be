import numpy as np
import pytest
from scipy import integrate

from jaxsfs.models.growth import Growth


@pytest.mark.parametrize("rate", [0, 1e-9, 9e-5, 2e-4, 1, 30])
def test_intensity_integrates_the_rate_and_inverts(rate):
    history, time = Growth(rate), 0.9
    area, _ = integrate.quad(lambda t: np.exp(history.log_rate(t)), 0, time)
    assert history.intensity(time) == pytest.approx(area, rel=1e-11)
    assert history.time_at(area) == pytest.approx(time, rel=1e-11)
