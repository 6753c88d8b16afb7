import numpy as np
import pytest

from metaclassify.errors import InputError
from metaclassify.semantics.words import imputation, stored, synthwnet

WORDS = [f"word{number}" for number in range(300)]


@pytest.fixture(autouse=True)
def narrow_network(monkeypatch):
    monkeypatch.setattr(imputation, "HIDDEN_WIDTHS", (64, 48))


def test_missing_words_are_imputed_and_known_ones_kept(table, cache, caplog):
    random = np.random.default_rng(0)
    sources = random.normal(size=(300, 4))
    targets = (
        0.1 * sources / np.linalg.norm(sources, axis=1)[:, None] @ random.normal(size=(4, 3)) + 1
    )
    w2v, wnet = table(WORDS, sources), table(WORDS[:200], targets[:200])
    with caplog.at_level("INFO", "metaclassify"):
        made = synthwnet(w2v, wnet)

    vectors, known = stored(made.key).lookup([*WORDS, "unheard"])
    assert known.tolist() == made.knows([*WORDS, "unheard"]).tolist() == [True] * 300 + [False]
    assert made.words() == WORDS
    np.testing.assert_array_equal(vectors[:200], targets[:200].astype(np.float32))
    np.testing.assert_array_equal(made.lookup([WORDS[250]])[0][0], vectors[250])
    error = np.mean((vectors[200:300] - targets[200:]) ** 2)
    assert error < 0.05 * targets.var(axis=0).mean()
    assert error / 3 < made.validation_error < error * 3
    assert f"{made.validation_error:.5f}" in caplog.text

    (cache / "words" / f"{w2v.key}.json").unlink()
    assert stored(made.key) is None


def test_the_numpy_pass_equals_keras():
    random = np.random.default_rng(0)
    network = imputation.build_network(5, 3)
    network.set_weights([random.normal(size=array.shape) for array in network.get_weights()])
    inputs = random.normal(size=(7, 5)).astype(np.float32)
    outputs = imputation.apply_network(network.get_weights(), inputs)
    np.testing.assert_allclose(outputs, network.predict_on_batch(inputs), atol=1e-3)


def test_vectors_with_too_little_in_common_are_refused(table):
    with pytest.raises(InputError, match="share only 2 words"):
        synthwnet(table(WORDS[:20]), table(WORDS[18:]))
