"""Turn a Keras network into a LiteRT file, with int8 weights or as it is.

TensorFlow's converter copies every weight many times over, which for CLIP takes 8 GB. So it gets
the graph with the large matrices left as inputs, and they are rounded and put in afterwards.
"""

from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from metaclassify.encoders.transformer import PatchDense
from metaclassify.errors import SettingsError
from metaclassify.framework import keras, layers
from metaclassify.progress import silenced

_LARGE_VOCABULARY = 100_000  # Such a table is most of its tower, so it is rounded too.


def check_backend() -> None:
    if keras.backend.backend() != "tensorflow":
        raise SettingsError("int8 needs Keras's TensorFlow backend; pass --dtype float32")


def convert(network: keras.Model, path: Path, int8: bool) -> None:
    """Write ``network`` to ``path``.

    In int8, dense layers round their inputs token by token. Convolutions stay in float32.
    """
    if not int8:
        path.write_bytes(_convert_without(network, []))
        return
    large = [x for x in network.layers if isinstance(x, layers.Dense | layers.Embedding)]
    content = _convert_without(network, large)
    model: Any = flatbuffer_utils.read_model_from_bytearray(content)
    (graph,) = model.subgraphs
    count = len(network.inputs)
    graph.inputs, withheld = graph.inputs[:count], graph.inputs[count:]
    for layer, index in zip(large, withheld, strict=True):
        matrix = _laid_out(layer, layer.get_weights()[0], np.transpose)
        (operator,) = (x for x in graph.operators if index in x.inputs)
        if isinstance(layer, layers.Dense):
            matrix = _round(matrix, graph.tensors[index], isinstance(layer, PatchDense))
            operator.builtinOptions.asymmetricQuantizeInputs = True
        elif len(matrix) > _LARGE_VOCABULARY:
            matrix = _round(matrix, graph.tensors[index])
            _look_up_in_int8(operator, model)
        buffer: Any = schema.BufferT()
        buffer.data = np.ascontiguousarray(matrix).reshape(-1).view(np.uint8)
        graph.tensors[index].buffer = len(model.buffers)
        model.buffers.append(buffer)
    path.write_bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def _laid_out(layer: keras.Layer, matrix: Any, transpose: Any) -> Any:
    """LiteRT keeps a dense kernel as (outputs, inputs), and Keras the other way round."""
    return transpose(matrix) if isinstance(layer, layers.Dense) else matrix


def _convert_without(network: keras.Model, large: list[keras.Layer]) -> bytes:
    import tensorflow as tf

    withheld = {id(layer.weights[0]) for layer in large}
    constants = [(v, v.numpy()) for v in network.variables if id(v) not in withheld]

    def forward(inputs: list[Any], matrices: list[Any]) -> Any:
        pairs = zip(large, matrices, strict=True)
        given = [(x.weights[0], _laid_out(x, matrix, tf.transpose)) for x, matrix in pairs]
        with keras.StatelessScope([*constants, *given]):
            return network(keras.tree.pack_sequence_as(network.input, inputs))

    function = tf.function(forward, autograph=False).get_concrete_function(
        [tf.TensorSpec(x.shape, x.dtype) for x in network.inputs],
        [tf.TensorSpec(_laid_out(x, tuple(x.weights[0].shape), reversed)) for x in large],
    )
    with silenced():
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
        flatbuffer: bytes = converter.convert()
    return flatbuffer


def _round(matrix: np.ndarray, tensor: Any, on_pixels: bool = False) -> np.ndarray:
    """The matrix in int8, with one step size a row, which its tensor is told."""
    steps = np.abs(matrix).max(axis=1) / (126 if on_pixels else 127) + np.float32(1e-20)
    tensor.type = schema.TensorType.INT8
    tensor.quantization = schema.QuantizationParametersT()
    tensor.quantization.scale = steps
    tensor.quantization.zeroPoint = np.zeros(len(steps), np.int64)
    exact = matrix / steps[:, None]
    return (_diffused(exact) if on_pixels else np.rint(exact)).astype(np.int8)


def _look_up_in_int8(gather: Any, model: Any) -> None:
    """Replace a gather by the operator that scales a table's int8 rows back to floats."""
    code: Any = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.EMBEDDING_LOOKUP
    gather.opcodeIndex, gather.inputs = len(model.operatorCodes), gather.inputs[::-1].copy()
    gather.builtinOptionsType, gather.builtinOptions = schema.BuiltinOptions.NONE, None
    model.operatorCodes.append(code)


def _diffused(kernel: np.ndarray) -> np.ndarray:
    """Round each weight with the error of the one before it, of the same colour.

    Adjacent pixels are alike, so their errors cancel. Plain rounding of this one layer would do
    three times the harm of all the others together.
    """
    sums = np.rint(kernel.reshape(len(kernel), -1, 3).cumsum(axis=1, dtype=np.float64))
    return np.diff(sums, axis=1, prepend=0).reshape(kernel.shape)
