"""DINOv2 and SigLIP's image tower, from stock Keras layers so that they load anywhere."""

from collections.abc import Sequence

import numpy as np
from keras import KerasTensor, layers, ops

from fridgesnap_ml.core.backbones import blocks
from fridgesnap_ml.core.backbones.blocks import affine, attend, dense, norm
from fridgesnap_ml.core.backbones.weights import Checkpoint


def dinov2(
    x: KerasTensor, tensor: Checkpoint, earlier: Sequence[int] = ()
) -> tuple[KerasTensor, KerasTensor]:
    """The grid of patch tokens, and the class token joined to their mean.

    The tokens after each block in `earlier`, counted from 1, come before the last block's.
    """
    positions = tensor("embeddings.position_embeddings")[0]
    class_token = tensor("embeddings.cls_token")[0] + positions[:1]
    projection = affine(tensor, "embeddings.patch_embeddings.projection")
    x, side = blocks.embed_patches(x, projection, positions[1:], class_token)
    kept = []
    for number in range(blocks.DEPTH):
        block = f"encoder.layer.{number}"
        if number in earlier:
            kept.append(norm(x, tensor, "layernorm"))
        inputs = [
            affine(tensor, f"{block}.attention.attention.{part}")
            for part in ("query", "key", "value")
        ]
        y = norm(x, tensor, f"{block}.norm1")
        y = attend(y, y, inputs)
        # Each layer scale is folded into the projection before it.
        scale = tensor(f"{block}.layer_scale1.lambda1")
        x = x + dense(y, affine(tensor, f"{block}.attention.output.dense"), scale)
        y = dense(norm(x, tensor, f"{block}.norm2"), affine(tensor, f"{block}.mlp.fc1"))
        scale = tensor(f"{block}.layer_scale2.lambda1")
        x = x + dense(ops.gelu(y, False), affine(tensor, f"{block}.mlp.fc2"), scale)
    x = norm(x, tensor, "layernorm")
    x = layers.Concatenate()([*kept, x]) if kept else x
    grid = layers.Reshape((side, side, x.shape[-1]))(x[:, 1:])
    return grid, layers.Concatenate()([x[:, 0], layers.GlobalAveragePooling2D()(grid)])


def siglip(x: KerasTensor, checkpoint: Checkpoint) -> tuple[KerasTensor, KerasTensor]:
    """The grid of patch tokens, and the image embedding joined to their mean."""
    tensor = blocks.within(checkpoint, "vision_model")
    positions = tensor("embeddings.position_embedding.weight")
    projection = affine(tensor, "embeddings.patch_embedding")
    x, side = blocks.embed_patches(x, projection, positions, positions[:0])
    x = blocks.encoder(x, tensor, blocks.tanh_gelu)
    grid = layers.Reshape((side, side, x.shape[-1]))(norm(x, tensor, "post_layernorm"))

    # Attention pooling has one learned query. We store it as the bias of a projection whose kernel
    # is zero.
    kernels = np.split(tensor("head.attention.in_proj_weight").T, 3, axis=1)
    biases = np.split(tensor("head.attention.in_proj_bias"), 3)
    query = (np.zeros_like(kernels[0]), tensor("head.probe")[0, 0] @ kernels[0] + biases[0])
    x = layers.Reshape((side * side, x.shape[-1]))(grid)
    y = attend(x[:, :1], x, [query, (kernels[1], biases[1]), (kernels[2], biases[2])])
    y = dense(y, affine(tensor, "head.attention.out_proj"))
    y = y + blocks.feed_forward(
        norm(y, tensor, "head.layernorm"), tensor, "head.mlp", blocks.tanh_gelu
    )
    return grid, layers.Concatenate()([y[:, 0], layers.GlobalAveragePooling2D()(grid)])
