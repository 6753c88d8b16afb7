import numpy as np

from metaclassify.experiments.classic.whole import colour_histogram, gist


def test_the_histogram_agrees_with_numpy():
    pixels = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)
    counts, _ = np.histogramdd(pixels.reshape(-1, 3), bins=8, range=[(0, 256)] * 3)
    np.testing.assert_allclose(colour_histogram(pixels), counts.ravel() / 600, atol=1e-7)


def test_gist_finds_the_colour_scale_direction_and_place_of_stripes():
    pixels = np.full((64, 64, 3), 128, dtype=np.uint8)
    pixels[16:32, 32:48, 1] = 128 + 40 * np.sin(2 * np.pi * 0.16 * np.arange(16))

    def peak(pixels):
        return np.unravel_index(gist(pixels).argmax(), (3, 20, 4, 4))

    assert gist(pixels).shape == (960,)
    assert peak(pixels) == (1, 8, 1, 2)  # Green; the second scale's first direction.
    assert peak(pixels.transpose(1, 0, 2)) == (1, 12, 2, 1)
