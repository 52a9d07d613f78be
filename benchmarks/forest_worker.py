"""Choose a scenario and estimate all parameters of a given one, by the default method."""

import sys

from jaxsfs import abc

if __name__ == "__main__":
    study = abc.Study(sys.argv[1], sys.argv[2], progress=False)
    study.estimate(int(sys.argv[3]))
    print(study.choose().prior_error)
