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
    grid = _siglip_tokens(x, tensor)
    # Attention pooling has one learned query. We store it as the bias of a projection whose kernel
    # is zero.
    (kernel, bias), key, value = _pooling_projections(tensor)
    query = (np.zeros_like(kernel), tensor("head.probe")[0, 0] @ kernel + bias)
    x = layers.Reshape((-1, grid.shape[-1]))(grid)
    embedding = _siglip_embedding(attend(x[:, :1], x, [query, key, value]), tensor)
    return grid, layers.Concatenate()([embedding[:, 0], layers.GlobalAveragePooling2D()(grid)])


def siglip_patches(x: KerasTensor, checkpoint: Checkpoint) -> KerasTensor:
    """For each patch, the image embedding that pooling would give if it attended to that one alone.

    These can be compared with texts, as in MaskCLIP (Zhou et al. 2022).
    """
    tensor = blocks.within(checkpoint, "vision_model")
    *_, value = _pooling_projections(tensor)
    return _siglip_embedding(dense(_siglip_tokens(x, tensor), value), tensor)


def _siglip_tokens(x: KerasTensor, tensor: Checkpoint) -> KerasTensor:
    positions = tensor("embeddings.position_embedding.weight")
    projection = affine(tensor, "embeddings.patch_embedding")
    x, side = blocks.embed_patches(x, projection, positions, positions[:0])
    x = blocks.encoder(x, tensor, blocks.tanh_gelu)
    return layers.Reshape((side, side, x.shape[-1]))(norm(x, tensor, "post_layernorm"))


def _pooling_projections(tensor: Checkpoint) -> list[blocks.Affine]:
    """The query, key and value projections of SigLIP's attention pooling."""
    kernels = np.split(tensor("head.attention.in_proj_weight").T, 3, axis=1)
    return list(zip(kernels, np.split(tensor("head.attention.in_proj_bias"), 3), strict=True))


def _siglip_embedding(pooled: KerasTensor, tensor: Checkpoint) -> KerasTensor:
    x = dense(pooled, affine(tensor, "head.attention.out_proj"))
    normed = norm(x, tensor, "head.layernorm")
    return x + blocks.feed_forward(normed, tensor, "head.mlp", blocks.tanh_gelu)
