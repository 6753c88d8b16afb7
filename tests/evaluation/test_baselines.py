import numpy as np
import pytest
from toy import photoset

import metaclassify
from metaclassify.collection.labels import UNKNOWN, LabelRule
from metaclassify.evaluation.baselines import BASELINES, Task
from metaclassify.evaluation.comparison import compare
from metaclassify.metrics import map_label
from metaclassify.neighbours.pool import Pool


def world(tags_tell=True):
    """A task and its new photos' truth. The one label shows in the features, and maybe the tags."""
    random, parts = np.random.default_rng(0), []
    for seed in range(2):
        is_yes = random.random((200, 1)) < 0.5
        hints = is_yes[:, 0] if tags_tell else random.random(200) < 0.5
        features = random.normal(size=(200, 32)) + 0.6 * (is_yes - 0.5)
        parts.append((photoset([[f"hint{x}"] for x in hints], features, seed), np.int8(is_yes)))
    (known, truth), (new, new_truth) = parts
    return Task.of(Pool(known), truth, LabelRule(), new), new_truth


def test_baselines_show_that_both_inputs_are_needed(trained, table):
    evaluation = metaclassify.evaluate(trained(), table, baselines=True)
    baselines = dict(evaluation.baselines)
    both = baselines.pop("logistic, pixels and tags").value
    assert min(both, baselines.pop("this model").value) > 97
    assert len(baselines) == 3
    assert all(low <= score <= high < both for score, low, high in baselines.values())
    assert evaluation.conclusion.startswith("The tags help")


def test_tags_that_are_noise_are_not_said_to_help():
    task, truth = world(tags_tell=False)
    conclusion = compare(task, truth, np.random.default_rng(0).random(truth.shape)).conclusion
    assert "The tags help" not in conclusion
    assert "behind the best baseline" in conclusion


@pytest.mark.parametrize("name", BASELINES)
def test_no_baseline_takes_an_unknown_for_a_no(name):
    task, new_truth = world()
    # Had the hidden yeses been noes, a third of the noes would look like yeses.
    is_hidden = np.random.default_rng(1).random(task.truth.shape) < 0.5
    hidden = Task(task.pool, np.where(is_hidden & (task.truth == 1), UNKNOWN, task.truth), task.new)
    closed = Task(task.pool, np.maximum(hidden.truth, 0), task.new)
    scores, closed_scores = (BASELINES[name](x) for x in (hidden, closed))
    assert map_label(new_truth, scores) > 85
    assert scores[new_truth == 1].mean() > closed_scores[new_truth == 1].mean()
