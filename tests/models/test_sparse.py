from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from metaclassify.framework import is_tensorflow_on_cpu
from metaclassify.methods import METHODS
from metaclassify.models.inputs import ModelInputs
from metaclassify.models.sparse import sparse_clone
from metaclassify.models.spec import ModelSpec, Scaling

CENTRED = Scaling(np.full(9, 0.3), np.full(9, 0.2))


@pytest.mark.skipif(not is_tensorflow_on_cpu(), reason="other backends get dense inputs")
@pytest.mark.parametrize("scaling", [Scaling.binary(9), Scaling.none(9), CENTRED])
@pytest.mark.parametrize("name", ["ltwin", "ltn-allvecs"])
def test_sparse_tags_give_the_logits_of_dense_ones(name, scaling):
    random = np.random.default_rng(0)
    features = random.normal(size=(6, 4))
    own = {"features": features, "tags": sparse.csr_array(np.float32(random.random((6, 9)) < 0.3))}
    pool = {f"neighbour_{key}": vectors for key, vectors in own.items()}
    dense = ModelInputs(own, np.arange(6), random.integers(-1, 6, (6, 3)), pool, m=3)
    lean = replace(dense, left_sparse=dense.sparse)
    model = METHODS[name].build(ModelSpec(2, Scaling.of(features), scaling, h=8))

    expected = model(dense.batch(np.arange(6), dense.nearest))
    twin = sparse_clone(model, dense.sparse)
    logits = twin.predict_on_batch(lean.batch(np.arange(6), dense.nearest))
    np.testing.assert_allclose(logits, expected, atol=1e-4)
