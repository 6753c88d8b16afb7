"""Times and captions through training, saving and annotating."""

from datetime import datetime, timedelta

import h5py
import numpy as np
import pytest
from toy import read_rows, write_table

import metaclassify
from metaclassify.errors import SettingsError
from metaclassify.semantics.tagsets import tag_hashes

EVENT_SIZE = 20


@pytest.fixture
def rows(table):
    """The first event is a trip, and 8 of its 20 photos say so."""
    return [
        {
            "image": row["image"],
            "tags": "trip" * (number < EVENT_SIZE and number % 5 < 2),
            "taken": datetime(2019, 3, 2, 9) + timedelta(7 * (number // EVENT_SIZE), 240 * number),
            "city": "Quito",
            "caption": f"Bartholomew on the pier, note{number}",
        }
        for number, row in enumerate(read_rows(table)[:120])
    ]


def suggested(classifier, source):
    return [row for row, x in enumerate(classifier.annotate(source)) if "trip" in x.labels]


def test_an_events_keyword_is_suggested_with_and_without_a_model(rows, tmp_path):
    source, terms = write_table(tmp_path / "t.csv", rows), tmp_path / "terms.txt"
    terms.write_text("trip\nred\n")
    for classifier in (
        metaclassify.from_names(terms),
        metaclassify.train(source, vocabulary=terms),
    ):
        assert suggested(classifier, source) == list(range(EVENT_SIZE))
        reason = list(classifier.annotate(source, reasons=True))[19].reasons["trip"]
        assert reason.context.startswith("taken 12 minutes after these three")


def test_a_tables_labels_reach_the_unlabelled_photos_but_no_context_reaches_the_file(
    rows, tmp_path
):
    for number, row in enumerate(rows):
        row |= {"labels": row["tags"], "tags": "kept"}
        row["split"] = "train" if number % 5 < 2 else "unlabelled"
    source = write_table(tmp_path / "t.csv", rows)
    metaclassify.train(source).save(tmp_path / "model.h5")
    classifier = metaclassify.load(tmp_path / "model.h5")
    assert suggested(classifier, source) == list(range(EVENT_SIZE))

    stored = set()

    def note_hashes(_, item):
        if isinstance(item, h5py.Dataset) and item.dtype == np.uint64:
            stored.update(np.ravel(item).tolist())

    with h5py.File(tmp_path / "model.h5") as file:
        file.visititems(note_hashes)
    words = ["kept", "pier", "bartholomew", "quito", "note0"]
    assert [x in stored for x in tag_hashes(words).tolist()] == [True, True, False, False, False]
    assert classifier.bank.pool.photos.tags.hashes.tolist() == tag_hashes(["kept"]).tolist()


def test_the_thesis_models_find_neighbours_by_time_in_the_source(rows, run, tmp_path):
    source = write_table(tmp_path / "t.csv", [x | {"labels": x["tags"] or "other"} for x in rows])
    options = {"arch": "ltn", "epochs": 2, "neighbours_from": "time,folder"}
    classifier = metaclassify.train(source, **options)
    assert not classifier.bank.pool.photos.links.matrix.nnz
    predictions = list(classifier.annotate(source))
    event_of = {x.id: row // EVENT_SIZE for row, x in enumerate(predictions)}
    assert all({event_of[y.id] for y in x.neighbours} == {event_of[x.id]} for x in predictions)
    listed = run("neighbours", source, rows[0]["image"], "--neighbours-from", "time").stdout
    assert listed.count(" time") == 7
    with pytest.raises(SettingsError, match="leave out --protocol"):
        metaclassify.train(source, protocol="bank", **options)


def test_a_photo_in_memory_scores_as_its_file(trained, rows):
    path = rows[0]["image"]
    with open(path, "rb") as file:
        upload, stored = trained().predict(file, "paris"), trained().predict(path, "paris")
    assert (upload.id, upload.scores) == (stored.id, stored.scores)


def test_known_events_are_scored_with_the_learned_labels_and_never_their_own(rows, tmp_path):
    def figure(is_held_out):
        for number, row in enumerate(rows):
            row |= {"labels": "trip" * (number < 2 * EVENT_SIZE), "tags": ""}
            row["split"] = "test" if is_held_out(number) else "train"
        source = write_table(tmp_path / "t.csv", rows)
        return metaclassify.evaluate(metaclassify.train(source), source).metrics["map_label"]

    assert figure(lambda number: number % 2) == 100
    assert figure(lambda number: number // EVENT_SIZE % 2) < 70
