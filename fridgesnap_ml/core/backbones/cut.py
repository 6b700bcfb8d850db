"""A backbone cut in two: early blocks that stay frozen and cached, and last blocks to train."""

from dataclasses import replace
from functools import partial
from typing import Any

import keras
from keras import KerasTensor, layers

from fridgesnap_ml.core.backbones.spec import Backbone

# The share of the weights to train. In a convolutional network the last three quarters take only a
# third of the computation.
_TRAINED_SHARE = 0.75


def frozen_part(backbone: Backbone) -> Backbone:
    """The backbone as far as `last_frozen`, under a name of its own for the cache."""
    return replace(backbone, name=f"{backbone.name}-early", build=partial(_frozen_part, backbone))


def nodes_of(model: keras.Model) -> list[Any]:
    """Each call of a layer in a graph, in order, with `operation`, `input_tensors` and `outputs`.

    A layer's own `output` will not do. It is that of its first call, which may be in another graph.
    """
    by_depth = model._nodes_by_depth
    nodes = (node for depth in sorted(by_depth, reverse=True) for node in by_depth[depth])
    return [node for node in nodes if node.input_tensors]


def last_frozen(graph: keras.Model, pooled: KerasTensor) -> KerasTensor:
    """The last tensor at which the backbone can be cut, leaving enough weights to train."""
    nodes = nodes_of(keras.Model(graph.input, pooled))
    sizes = [
        n.operation.count_params() if isinstance(n.operation, layers.Layer) else 0 for n in nodes
    ]
    needed, trained = {id(pooled): pooled}, 0
    for node, size in zip(reversed(nodes), reversed(sizes), strict=True):
        if len(needed) == 1 and trained >= _TRAINED_SHARE * sum(sizes):
            break
        for output in node.outputs:
            needed.pop(id(output), None)
        needed |= {id(x): x for x in node.input_tensors}
        trained += size
    return next(iter(needed.values()))


def _frozen_part(whole: Backbone, x: KerasTensor, _: Backbone) -> tuple[KerasTensor, KerasTensor]:
    pooled = whole.build(x, whole)[1]
    cut = last_frozen(keras.Model(keras.utils.get_source_inputs(x)[0], pooled), pooled)
    return cut, cut


def is_transformer(model: keras.Model) -> bool:
    return any(isinstance(layer, layers.LayerNormalization) for layer in model.layers)
