import numpy as np
import pytest
from matplotlib.figure import Figure

from metaclassify.experiments import plots
from metaclassify.experiments.charts import charts_of
from metaclassify.experiments.grid import Row, Sweep
from metaclassify.experiments.summary import FORMATS, Summary

AWKWARD = r"$5 \nope$ <a|b>"


def result(map_label=50.0, train_size=0, **labels):
    return {
        "metrics": {"map_label": map_label},
        "labels": dict.fromkeys(("ap", "precision", "recall"), labels),
        "sizes": {"train_size": train_size},
        "flags": {"has_copies": False, "has_unwritten": False},
    }


def summary(*rows):
    """Each row is its factors, and then the result of each split."""
    sweep = Sweep("t", ["map_label"], [Row(factors, splits) for factors, *splits in rows])
    return Summary(sweep, [splits for _, *splits in rows])


@pytest.fixture
def drawn(monkeypatch):
    """The axes of the figures that are saved."""
    axes, save = [], Figure.savefig

    def watch(figure, *arguments, **options):
        axes.extend(figure.axes)
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", watch)
    return axes


def bars_of(axes):
    names = [label.get_text() for label in axes.get_yticklabels()]
    return names, [bar.get_width() for bar in axes.patches]


def test_a_label_that_one_split_lacks_is_plotted_from_the_others(drawn):
    first = {"arch": "ltn"}, result(a=0.5, b=np.nan), result(a=0.75, b=0.5, c=0.25)
    second = {"arch": "rtn"}, result(a=0.5, c=1.0), result(b=0.75, a=0.5)
    assert len(dict(charts_of(summary(first, second)))) == 3
    _, gains, precisions, recalls = drawn
    assert bars_of(gains) == (["c", "b", "a"], [75, 25, -12.5])
    assert gains.get_title() == "t: arch = rtn\nagainst arch = ltn"
    assert bars_of(precisions) == (["a", "b", "c"], [62.5, 50, 25, 50, 75, 100])
    assert [x.get_text() for x in recalls.get_legend().texts] == ["arch = ltn", "arch = rtn"]


def test_shares_and_counts_of_photos_lie_on_one_axis(drawn):
    rows = [
        ({"m": 3, "train_size": size}, result(score - 2, photos), result(score + 2, photos))
        for size, photos, score in ((0.6, 1200, 80), (60, 60, 40))
    ]
    dict(charts_of(summary(*rows)))
    (axes,) = drawn
    assert axes.lines[0].get_xydata().tolist() == [[60, 40], [1200, 80]]
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(80 + 8**0.5)
    assert (axes.get_xlabel(), axes.get_xscale()) == ("train_size (photos)", "log")
    assert axes.get_legend().texts[0].get_text() == "m = 3"


@pytest.mark.filterwarnings("error")  # Matplotlib warns of each character that it draws as a box.
def test_names_are_drawn_whole_in_any_script(drawn):
    names = ["a very long name of a label " * 3 + x for x in "12"] + [AWKWARD, "東京", "\U000f0000"]
    plots.gains(dict.fromkeys(names, 1.0), dict.fromkeys(names, 0.5), "東京")
    shown, _ = bars_of(drawn[0])
    assert shown[:3] == names[:3]
    assert shown[3] in ("東京", "<U+6771><U+4EAC>")
    assert shown[4] == "<U+F0000>"


def test_users_text_stays_text_in_each_format():
    table = summary(({"name": AWKWARD}, result()), ({"name": "[é]\n_x_"}, result()))
    latex, markdown = (FORMATS[kind](table).splitlines() for kind in ("tex", "md"))
    assert latex[4].startswith(
        r"\$5 \textbackslash{}nope\$ \textless{}a\textbar{}b\textgreater{} &"
    )
    assert latex[5].startswith(r"{[}é] \_x\_ &")
    assert markdown[0] == "| name | splits | map_label |"
    assert markdown[3] == r"| \[é] \_x\_ | 1 | 50.00 |"
    assert FORMATS["csv"](table).encode().startswith(b"\xef\xbb\xbfname,")
