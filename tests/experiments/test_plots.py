import numpy as np
import pytest
from lxml import etree
from matplotlib.figure import Figure

from metaclassify.errors import SettingsError
from metaclassify.experiments import plots

AWKWARD = r"$5 \nope$ <東京>"


@pytest.fixture
def drawn(monkeypatch):
    """The axes of the figures that are saved."""
    axes, save = [], Figure.savefig

    def watch(figure, *arguments, **options):
        axes.extend(figure.axes)
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", watch)
    return axes


def heights(axes):
    return [bar.get_height() for bar in axes.patches]


def words_in(svg):
    return [text.text for text in etree.parse(svg).iter("{*}text")]


@pytest.mark.filterwarnings("error")
def test_precision_and_recall_bars(tmp_path, drawn):
    runs = {"warp": ([0.5, 0.25], [1, 0]), AWKWARD: ([0.75, 1], [0.5, 0.5])}
    plots.plot_precision_recall(tmp_path / "p.svg", ["sea", AWKWARD], runs, title=AWKWARD)
    assert [heights(axes) for axes in drawn] == [[50, 25, 75, 100], [100, 0, 50, 50]]
    assert words_in(tmp_path / "p.svg").count(AWKWARD) == 3


def test_lines_are_in_order_of_the_factor_with_a_band(tmp_path, drawn):
    plots.plot_lines(tmp_path / "p.png", {"ltn": {1000: (25, 2), 10: (20, np.nan)}}, factor="pool")
    (axes,) = drawn
    assert axes.lines[0].get_xydata().tolist() == [[10, 20], [1000, 25]]
    assert set(axes.collections[0].get_paths()[0].vertices[:, 1]) == {20, 23, 27}
    assert axes.get_xscale() == "log"


def test_a_series_may_lack_a_group(tmp_path, drawn):
    series = {"a": {"ltn": (20, 1), "rtn": (30, 2)}, "b": {"rtn": (40, np.nan)}}
    plots.plot_bars(tmp_path / "p.pdf", series)
    np.testing.assert_array_equal(heights(drawn[0]), [20, 30, np.nan, 40])
    assert [bar.get_center()[0] for bar in drawn[0].patches[:2]] == pytest.approx([-0.2, 0.8])


def test_gains_are_sorted_and_the_file_repeats(tmp_path, drawn):
    ours, reference = np.array([0.25, np.nan, 1]), np.array([0.5, np.nan, 0.5])
    for name in ("1.svg", "2.svg"):
        plots.plot_gains(tmp_path / name, ["worse", "absent", "better"], ours, reference)
    assert heights(drawn[0]) == [50, -25]
    assert words_in(tmp_path / "1.svg")[:2] == ["better", "worse"]
    assert (tmp_path / "1.svg").read_bytes() == (tmp_path / "2.svg").read_bytes()


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(SettingsError, match=r"p\.docx.*\.png"):
        plots.plot_bars(tmp_path / "p.docx", {})
