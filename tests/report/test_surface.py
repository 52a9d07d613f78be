import io

import numpy as np
import pytest

from jaxsfs import InputError, plot_scan, write_scan
from tests.reference.surfaces import bowl

THETA, GROWTH, BETA = np.linspace(5, 80, 16), np.linspace(0, 5, 6), [-1, 0, 1, 4]


def panels(scan):
    figure = plot_scan(scan)
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [panel for panel in figure.axes if panel.get_label() != "<colorbar>"]


def test_the_table_holds_every_point_to_full_precision(tmp_path):
    scan = bowl(THETA, GROWTH, BETA)
    scan.loglik[0, 0, 1] = -np.inf
    write_scan(scan, tmp_path / "surface.csv")
    rows = np.genfromtxt(tmp_path / "surface.csv", delimiter=",", names=True).reshape(scan.loglik.shape)
    assert rows.dtype.names == ("theta", "growth", "beta", "loglik", "se", "format_version")
    assert rows[3, 2, 1].tolist() == (20, 2, 0, -100, 0.1, 1)
    np.testing.assert_array_equal(rows["loglik"], scan.loglik)


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")])
def test_the_suffix_chooses_a_plot(tmp_path, name, start):
    write_scan(bowl(THETA), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_file_is_replaced_only_on_request_and_only_whole(tmp_path, monkeypatch):
    path = tmp_path / "a.png"
    path.write_text("precious")
    with pytest.raises(InputError, match="already exists"):
        write_scan(bowl(), path)

    def fail(figure, temporary, **options):
        temporary.write_text("half")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("matplotlib.figure.Figure.savefig", fail)
        write_scan(bowl(), path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]
    write_scan(bowl(), path, overwrite=True)
    assert path.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("axes", "labels"),
    [
        ({}, ["θ"]),
        ({"beta": BETA}, ["β"]),
        ({"growth": GROWTH, "beta": BETA}, ["g", "β", "g"]),
        ({"theta": THETA, "growth": GROWTH, "beta": BETA}, ["θ", "g", "β", "θ", "θ", "g"]),
    ],
)
def test_a_panel_for_each_varying_axis_and_each_pair(axes, labels):
    assert [panel.get_xlabel()[-1] for panel in panels(bowl(**axes))] == labels


def test_profiles_maximise_over_the_rest_whatever_the_order_of_the_axes():
    growth, profile = panels(bowl(THETA[::-1], [4, 0, 2, 3, 2], BETA))[1].lines[0].get_data()
    assert list(growth) == [0, 2, 3, 4]
    assert list(profile) == pytest.approx([-4, 0, -1, -4])


def test_a_profile_closes_in_on_its_peak():
    (panel,) = panels(bowl(np.linspace(2, 2000, 1000)))
    assert 5 < panel.get_xlim()[0] < 20 < panel.get_xlim()[1] < 50


def test_points_without_a_value_are_left_out():
    scan = bowl(THETA, GROWTH)
    scan.loglik[2], scan.loglik[:, 0], scan.se[2], scan.se[:, 0] = -np.inf, np.nan, np.inf, np.nan
    assert all(np.isfinite(panel.get_ylim()).all() for panel in panels(scan))
