"""MobileNetV3-Large and EfficientNet-B0 as timm builds them, with timm's layer names."""

from typing import NamedTuple

from keras import KerasTensor, layers


class Block(NamedTuple):
    """An inverted residual block. `squeezed` is 0 without squeeze-and-excitation."""

    kernel: int
    stride: int
    expanded: int
    filters: int
    squeezed: int
    activation: str


# fmt: off
_MOBILENET_V3 = (
    [Block(3, 1, 16, 16, 0, "relu")],
    [Block(3, 2, 64, 24, 0, "relu"), Block(3, 1, 72, 24, 0, "relu")],
    [Block(5, 2, 72, 40, 24, "relu"), *2 * [Block(5, 1, 120, 40, 32, "relu")]],
    [Block(3, 2, 240, 80, 0, "hard_silu"), Block(3, 1, 200, 80, 0, "hard_silu"),
     *2 * [Block(3, 1, 184, 80, 0, "hard_silu")]],
    [Block(3, 1, 480, 112, 120, "hard_silu"), Block(3, 1, 672, 112, 168, "hard_silu")],
    [Block(5, 2, 672, 160, 168, "hard_silu"), *2 * [Block(5, 1, 960, 160, 240, "hard_silu")]],
)
# Kernel, first stride, expansion, filters and repeats of each stage.
_EFFICIENTNET_B0 = (
    (3, 1, 1, 16, 1), (3, 2, 6, 24, 2), (5, 2, 6, 40, 2), (3, 2, 6, 80, 3),
    (5, 1, 6, 112, 3), (5, 2, 6, 192, 4), (3, 1, 6, 320, 1),
)
# fmt: on


def mobilenet_v3(x: KerasTensor) -> KerasTensor:
    x = _mobilenet_stages(x)[-1]
    return _norm(_pointwise(x, 960, "blocks.6.0.conv"), "blocks.6.0.bn1", "hard_silu")


def mobilenet_v3_pyramid(x: KerasTensor) -> KerasTensor:
    """Its last, narrow maps at strides 8, 16 and 32, one after another in a single cell."""
    stages = _mobilenet_stages(x)
    return layers.Concatenate()([layers.Reshape((1, 1, -1))(stages[at]) for at in (2, 4, 5)])


def _mobilenet_stages(x: KerasTensor) -> list[KerasTensor]:
    x, outputs = _stem(x, 16, "hard_silu"), []
    for stage, blocks in enumerate(_MOBILENET_V3):
        for number, block in enumerate(blocks):
            x = _block(x, block, f"blocks.{stage}.{number}", "relu", "hard_sigmoid")
        outputs.append(x)
    return outputs


def efficientnet_b0(x: KerasTensor) -> KerasTensor:
    x = _stem(x, 32, "silu")
    for stage, (kernel, stride, expansion, filters, repeats) in enumerate(_EFFICIENTNET_B0):
        for number in range(repeats):
            width, step = x.shape[-1], stride if number == 0 else 1
            block = Block(kernel, step, expansion * width, filters, width // 4, "silu")
            x = _block(x, block, f"blocks.{stage}.{number}", "silu", "sigmoid")
    return _norm(_pointwise(x, 1280, "conv_head"), "bn2", "silu")


def _stem(x: KerasTensor, filters: int, activation: str) -> KerasTensor:
    x = layers.Conv2D(filters, 3, 2, use_bias=False, name="conv_stem")(layers.ZeroPadding2D(1)(x))
    return _norm(x, "bn1", activation)


def _block(x: KerasTensor, block: Block, name: str, squeeze: str, gate: str) -> KerasTensor:
    norms = (f"{name}.bn{number}" for number in (1, 2, 3))
    expands = block.expanded != x.shape[-1]
    y = x
    if expands:
        y = _norm(_pointwise(y, block.expanded, f"{name}.conv_pw"), next(norms), block.activation)
    if block.stride > 1:
        y = layers.ZeroPadding2D(block.kernel // 2)(y)
    padding = "same" if block.stride == 1 else "valid"
    y = layers.DepthwiseConv2D(
        block.kernel, block.stride, padding, use_bias=False, name=f"{name}.conv_dw"
    )(y)
    y = _norm(y, next(norms), block.activation)
    if block.squeezed:
        z = layers.GlobalAveragePooling2D(keepdims=True)(y)
        z = layers.Conv2D(block.squeezed, 1, activation=squeeze, name=f"{name}.se.conv_reduce")(z)
        z = layers.Conv2D(block.expanded, 1, activation=gate, name=f"{name}.se.conv_expand")(z)
        y = layers.Multiply()([y, z])
    y = _pointwise(y, block.filters, f"{name}.conv_pwl" if expands else f"{name}.conv_pw")
    y = _norm(y, next(norms), "linear")
    return layers.Add()([x, y]) if block.stride == 1 and x.shape[-1] == block.filters else y


def _pointwise(x: KerasTensor, filters: int, name: str) -> KerasTensor:
    return layers.Conv2D(filters, 1, use_bias=False, name=name)(x)


def _norm(x: KerasTensor, name: str, activation: str) -> KerasTensor:
    x = layers.BatchNormalization(epsilon=1e-5, name=name)(x)
    return x if activation == "linear" else layers.Activation(activation)(x)
