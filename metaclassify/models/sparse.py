"""Binary tags as sparse matrices, which spares a CPU nine tenths of the work on them.

Keras multiplies a sparse (batch, m, width) input one photo at a time, so the hidden layers are
run here on a matrix with a row for each neighbour. This needs TensorFlow.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from metaclassify.framework import is_tensorflow_on_cpu, keras, layers, ops
from metaclassify.models.blocks import Tensor
from metaclassify.models.inputs import ModelInputs


def keep_sparse(inputs: ModelInputs) -> ModelInputs:
    """With sparse matrices left sparse, where the backend gains by it."""
    return replace(inputs, left_sparse=inputs.sparse) if is_tensorflow_on_cpu() else inputs


def sparse_clone(model: keras.Model, names: Collection[str]) -> keras.Model:
    """A model on the same weights that takes these of its inputs as sparse matrices."""
    names = model.input.keys() & names
    if not names:
        return model
    inputs = {
        name: keras.Input(x.shape[-1 if name in names else 1 :], sparse=name in names, name=name)
        for name, x in model.input.items()
    }
    unread = {id(inputs[x]): _Sparse(inputs[x], model.input[x].shape[1:-1]) for x in names}

    def call(layer: keras.Layer, x: Any, **options: Any) -> Any:
        x = keras.tree.map_structure(lambda part: unread.get(id(part), part), x)
        match layer, x:
            case layers.Dense(), _Sparse():
                return _Product(x, layer)([*x.before, x.matrix])
            case layers.Rescaling(offset=0), _Sparse(before=()):
                return replace(x, scale=x.scale * layer.scale)
            case layers.Concatenate(axis=-1), [first, _Sparse(before=()) as last]:
                return replace(last, before=[_dense(first)])
        return layer(keras.tree.map_structure(_dense, x), **options)

    return keras.models.clone_model(model, inputs, lambda layer: layer, call)


@dataclass(frozen=True)
class _Sparse:
    """A sparse input on its way to a dense layer."""

    matrix: Tensor
    leading: tuple[int, ...]
    scale: float = 1.0
    before: Sequence[Tensor] = ()
    """The features that it was joined to."""


def _dense(x: Tensor) -> Tensor:
    return _Product(x)([*x.before, x.matrix]) if isinstance(x, _Sparse) else x


class _Product(keras.Layer):
    """A sparse input through a dense layer or, with none, as a plain tensor."""

    def __init__(self, x: _Sparse, dense: keras.Layer | None = None) -> None:
        super().__init__()
        self.leading, self.scale, self.dense = x.leading, x.scale, dense

    def compute_output_shape(self, shapes: Any) -> tuple[int | None, ...]:
        return None, *self.leading, self.dense.units if self.dense else sum(x[-1] for x in shapes)

    def call(self, inputs: list[Tensor]) -> Tensor:
        import tensorflow as tf

        def shaped(rows: Tensor, width: int) -> Tensor:
            return self.scale * ops.reshape(rows, (-1, *self.leading, width))

        *before, matrix = inputs
        if self.dense is None:
            return ops.concatenate(
                [*before, shaped(tf.sparse.to_dense(tf.sparse.reorder(matrix)), matrix.shape[-1])],
                -1,
            )
        *kernels, kernel = tf.split(self.dense.kernel, [x.shape[-1] for x in inputs])
        product = shaped(tf.sparse.sparse_dense_matmul(matrix, kernel), self.dense.units)
        total = sum(map(ops.matmul, before, kernels, strict=True), product + self.dense.bias)
        return self.dense.activation(total)
