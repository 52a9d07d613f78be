import pytest

from jaxsfs import InputError
from jaxsfs.models.scenarios.priors import Prior


@pytest.mark.parametrize("text", ["uniform(1,500, 20,500)", "UN[1,500,20,000]", "loguniform(0,1, 0,3)"])
def test_commas_within_numbers_are_refused(text):
    with pytest.raises(InputError, match="commas within"):
        Prior.parse(text)


def test_diyabc_has_two_idle_numbers():
    assert Prior.parse("UN[1e-4,1e-3,5e-4,2]") == Prior.parse("uniform(0.0001,0.001)") == Prior("UN", 1e-4, 1e-3)
