import numpy as np

from metaclassify.features.geometry import as_float32


def test_every_finite_float16_is_widened_to_the_bit():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)].reshape(-1, 64)[:, ::-1]
    assert as_float32(halves).tobytes() == halves.astype(np.float32).tobytes()
