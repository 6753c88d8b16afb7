import numpy as np

from metaclassify.training.splits import share_out, stratified


def split(truth, groups, seed=0):
    hashes = np.random.default_rng(seed).random(len(truth))
    return share_out(stratified(truth, groups, hashes), {"test": 0.15, "val": 0.15})


def test_every_label_is_shared_out_and_the_rarest_stay_in_training():
    truth = np.zeros((1000, 3), bool)
    truth[:600, 0] = truth[100:120, 1] = truth[500:502, 2] = True
    for seed in range(5):
        splits = split(truth, np.arange(1000), seed)
        assert abs((splits == "test").sum() - 150) <= 2
        assert [(splits[truth[:, 1]] == x).sum() for x in ("train", "val", "test")] == [14, 3, 3]
        assert set(splits[truth[:, 2]]) == {"train"}


def test_copies_stay_on_one_side_even_with_other_labels():
    truth = np.random.default_rng(0).random((400, 4)) < 0.3
    splits = split(truth, np.arange(400) % 200)
    assert splits[:200].tolist() == splits[200:].tolist()
    assert set(splits) == {"train", "val", "test"}
