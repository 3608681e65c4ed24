"""ONNX and LiteRT files of a convolutional network that detects the planted burst."""

import warnings

import numpy as np
import planted

import aebano_widgets as aw

LABELS = ["burst", "other"]


def write_onnx(path, graph, weights=(), **options):
    """From ONNX's own text syntax, and its weights by name."""
    import onnx

    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 17]> {graph}')
    for name, values in dict(weights).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    onnx.save(model, path, **options)
    return path


def onnx_network(folder, batch="N", **options):
    """Takes frequency first behind a channel axis, and gives its embedding and then its logits."""
    graph = f"""planted (float[{batch}, 1, 64, 96] x) => (float[N, 4] embedding, float[N, 2] scores)
        {{ a = Conv<pads = [1, 1, 1, 1]>(x, first, levels)  b = Relu(a)
           c = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)  d = Conv(c, second)  e = Relu(d)
           f = GlobalAveragePool(e)  embedding = Flatten(f)
           scores = Gemm(embedding, dense, bias) }}"""
    weights = {
        "first": np.full((4, 1, 3, 3), 1 / 9),
        "levels": -np.arange(4) / 5,
        "second": np.full((4, 4, 1, 1), 0.25),
        "dense": [[30, 0]] * 4,
        "bias": [-2, 0],
    }
    return write_onnx(folder / "model.onnx", graph.replace("[N", f"[{batch}"), weights, **options)


def write_litert(path, model, shape, examples=None):
    """Converts a function of one tensor; given examples of that, to 8-bit integers throughout."""
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    from aebano_widgets.models.backends.keras.framework import tf

    traced = tf.function(model, autograph=False).get_concrete_function(tf.TensorSpec(shape))
    frozen = convert_variables_to_constants_v2(traced)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
    if examples is not None:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([x[None]] for x in examples)
        converter.inference_input_type = converter.inference_output_type = tf.int8
    with warnings.catch_warnings(action="ignore"):
        path.write_bytes(converter.convert())
    return path


def litert_network(folder, batch=None, quantised=False):
    import networks

    model = networks.sequential(last=networks.head(None))
    sounds = planted.burst(), planted.hiss(planted.ONE_PATCH, level=1e-6)
    examples = [aw.frontends.VGGISH.spectrogram(x).T[..., None] for x in sounds]
    shape = (batch, 96, 64, 1)
    return write_litert(folder / "model.tflite", model, shape, examples if quantised else None)


def classifier(path, **options):
    own = {"frontend": aw.frontends.VGGISH, "labels": LABELS, "activation": "softmax"}
    chosen = {"output": "scores"} if path.suffix == ".onnx" else {}
    return aw.Classifier.from_file(path, **own | chosen | options)


def kinds(folder):
    """Name to a function that builds the classifier."""
    return {
        "onnx": lambda: classifier(onnx_network(folder)),
        "onnx, batches of 3": lambda: classifier(onnx_network(folder, 3)),
        "litert, batches of 3": lambda: classifier(litert_network(folder, 3)),
        "litert, 8 bits": lambda: classifier(litert_network(folder, quantised=True)),
    }
