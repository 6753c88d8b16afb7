"""Floors under the accuracy with the real CLIP, on the pictures that ship with the package."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.storage import shipped_file


@pytest.fixture(scope="module")
def demo_table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    zipfile.ZipFile(shipped_file("clipart.zip")).extractall(folder)
    return folder / "photos.csv"


def test_names_then_answers_from_the_pixels_alone(published, demo_table):
    collection = read_collection(demo_table)
    truth = np.array(
        [[x in photo.labels for x in collection.labels] for photo in collection.photos]
    )
    untagged = collection.with_photos(replace(photo, tags=()) for photo in collection.photos)
    learner = metaclassify.from_names(collection.labels).learner(untagged)
    assert average_precision_score(truth, learner.probabilities) > 0.82
    for _ in range(4):
        for column, label in enumerate(learner.labels):
            for row in learner.questions(label):
                learner.answer(row, label, truth[row, column])
    assert f1_score(truth, learner.chosen, average="micro") > 0.86


def test_the_default_model(published, demo_table):
    metrics = metaclassify.evaluate(metaclassify.train(demo_table), demo_table).metrics
    assert metrics["map_label"] > 93
    assert min(metrics["precision_overall"], metrics["recall_overall"]) > 85
