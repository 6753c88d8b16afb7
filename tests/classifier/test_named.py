import numpy as np
import pytest
from toy import COLOURS, PLACES, draw, read_rows, scores_of

import metaclassify
from metaclassify.errors import SettingsError
from metaclassify.metrics import average_precisions


def test_names_alone_rank_by_pixels_and_by_tags(table):
    labels = [*COLOURS, *PLACES]
    truth = np.array([[x in row["labels"] for x in labels] for row in read_rows(table)])
    precisions = average_precisions(
        truth, scores_of(metaclassify.from_names(labels).annotate(table))
    )
    assert precisions[:3].min() > 0.9
    assert precisions[3:].min() > truth[:, 3:].mean() + 0.1


def test_one_photo_gets_what_fits_and_keeps_what_it_carries(tmp_path):
    photo, names = draw(tmp_path / "a.png", ["blue"], 0), metaclassify.from_names(COLOURS)
    assert names.predict(photo).labels == ["blue"]
    prediction = names.predict(photo, ["Green"])
    assert (prediction.labels, prediction.new) == (["blue", "green"], ["blue"])


def test_a_tag_that_is_not_valid_text_does_no_harm(tmp_path):
    photo = draw(tmp_path / "a.png", ["blue"], 0)
    assert metaclassify.from_names(COLOURS).predict(photo, ["\ud800", "{0}"]).labels == ["blue"]


def test_what_names_cannot_do_is_refused(table):
    with pytest.raises(SettingsError, match="trained model"):
        metaclassify.from_names(COLOURS).annotate(table, precision=0.9)
    with pytest.raises(SettingsError, match="resnet18"):
        metaclassify.from_names(COLOURS, backbone="resnet18")
    with pytest.raises(SettingsError, match="no labels"):
        metaclassify.from_names([" "])
