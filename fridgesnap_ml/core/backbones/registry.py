"""The backbones by name. Reading this table does not load TensorFlow."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from data_tools.support.errors import InputError
from fridgesnap_ml.core.backbones.builders import (
    dinov2,
    keras_application,
    owlvit,
    siglip,
    siglip_patches,
    text_tower,
    timm_convnet,
)
from fridgesnap_ml.core.backbones.spec import PREPROCESSING, Backbone, Preprocessing
from fridgesnap_ml.core.runtime.host import building_models

if TYPE_CHECKING:
    import keras

_IMAGENET_TERMS = "trained on ImageNet, whose terms allow non-commercial research"
_KERAS = f"see keras.io/api/applications; {_IMAGENET_TERMS}"
_BSD = f"BSD-3-Clause; {_IMAGENET_TERMS}"
_APACHE = f"Apache-2.0; {_IMAGENET_TERMS}"
_IMAGENET, _SIGNED = PREPROCESSING["imagenet"], PREPROCESSING["signed"]
_convnet = partial(Backbone, any_size=True)


def _from_keras(name: str, model: str, scaling: str, channels: int, min_size: int = 32) -> Backbone:
    build = partial(keras_application, model)
    return _convnet(name, build, "keras", PREPROCESSING[scaling], channels, _KERAS, 32, min_size)


# fmt: off
BACKBONES = {backbone.name: backbone for backbone in (
    _from_keras("vgg16", "VGG16", "caffe", 512),
    _from_keras("vgg19", "VGG19", "caffe", 512),
    _from_keras("inception_v3", "InceptionV3", "signed", 2048, min_size=75),
    _from_keras("resnet50", "ResNet50", "caffe", 2048),
    # Keras has other MobileNet weights for 128, 160, 192 and 224 px, so sizes cannot share a graph.
    replace(_from_keras("mobilenet", "MobileNet", "signed", 1024), any_size=False),
    _from_keras("densenet121", "DenseNet121", "imagenet", 1024),
    _from_keras("xception", "Xception", "signed", 2048, min_size=71),
    _convnet("densenet121_tv", partial(keras_application, "DenseNet121"),
             "timm/densenet121.tv_in1k@f0d0f2698a02cb133b09d48396db6e1e46fe9f3b",
             _IMAGENET, 1024, _APACHE),
    _convnet("vgg16_tv", partial(keras_application, "VGG16"),
             "timm/vgg16.tv_in1k@b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
             _IMAGENET, 512, _BSD),
    _convnet("inception_v3_tv", partial(timm_convnet, "inception_v3"),
             "timm/inception_v3.tv_in1k@393d84cc85c467d8fbc0dc81a65c04e87a32572c",
             _SIGNED, 2048, _APACHE, min_size=75),
    _convnet("resnet34_a1", partial(timm_convnet, "resnet34"),
             "timm/resnet34.a1_in1k@0e8757122c4c09b15fb9300c0fd09b3fe89e28bf",
             _IMAGENET, 512, _APACHE),
    _convnet("resnet50_a1", partial(timm_convnet, "resnet50"),
             "timm/resnet50.a1_in1k@767268603ca0cb0bfe326fa87277f19c419566ef",
             _IMAGENET, 2048, _APACHE),
    Backbone("mobilenetv3_ra", partial(timm_convnet, "mobilenet_v3"),
             "timm/mobilenetv3_large_100.ra_in1k@96f46a1c52932f27492dff66c72378eb99b443a7",
             _IMAGENET, 960, _APACHE),
    Backbone("efficientnet_b0_ra", partial(timm_convnet, "efficientnet_b0"),
             "timm/efficientnet_b0.ra_in1k@1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
             _IMAGENET, 1280, _APACHE),
    Backbone("dinov2_small", dinov2,
             "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056",
             _IMAGENET, 384, "Apache-2.0", stride=14),
    Backbone("siglip_base", siglip,
             "google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
             _SIGNED, 768, "Apache-2.0", stride=16),
    Backbone("siglip2_base", siglip,
             "google/siglip2-base-patch16-224@75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
             _SIGNED, 768, "Apache-2.0", stride=16, text=partial(text_tower, "siglip"),
             int8=True),
)}
# It proposes boxes, and is not offered for classification.
OWLVIT = Backbone("owlvit_base", owlvit,
                  "google/owlvit-base-patch32@cbc355fb364588351c5d51c7f74465e8e7ec6f72",
                  Preprocessing((122.771, 116.746, 104.094), (68.5005, 66.6322, 70.3232)),
                  518, "Apache-2.0", text=partial(text_tower, "owlvit"), int8=True)
# fmt: on
# An embedding for each patch, which can be compared with texts.
SIGLIP_PATCHES = replace(
    BACKBONES["siglip2_base"], name="siglip2_base-patches", build=siglip_patches
)
# Earlier blocks know more of edges and textures than the last one does.
DINO_BLOCKS = replace(
    BACKBONES["dinov2_small"],
    name="dinov2_small-blocks",
    build=partial(dinov2, earlier=(6, 9)),
    channels=3 * 384,
    int8=True,
)
DINO_LATE_BLOCKS = replace(
    DINO_BLOCKS,
    name="dinov2_small-late-blocks",
    build=partial(dinov2, earlier=(9,)),
    channels=2 * 384,
)
MOBILENET_PYRAMID = replace(
    BACKBONES["mobilenetv3_ra"],
    name="mobilenetv3_ra-pyramid",
    build=partial(timm_convnet, "mobilenet_v3_pyramid"),
    channels=16 * 40 + 4 * 112 + 160,
)
REGISTERED: dict[str, Backbone] = {}  # backbones that the user registered in this process


def get_backbone(name: str) -> Backbone:
    """One of our backbones, a registered one, or `keras:<Model>` of `keras.applications`."""
    if name.startswith("keras:"):
        with building_models():
            from fridgesnap_ml.core.backbones.custom import from_application

            return from_application(name.removeprefix("keras:"), _KERAS)
    known = BACKBONES | REGISTERED
    if name not in known:
        raise InputError(
            f"unknown backbone {name!r}; choose from {', '.join(known)}, or keras:<Model>"
        )
    return known[name]


def register_backbone(
    name: str,
    model: "keras.Model",
    preprocessing: str | Callable = "none",
    licence: str = "not stated",
) -> None:
    """Make any Keras model available under `name`, wherever this process takes a backbone.

    Args:
        name: Letters, digits, `_` and `-`. Registering a name again replaces its model.
        model: From a batch of RGB pictures to a feature map, tokens or a vector. It is copied.
        preprocessing: What the model expects. "none" is 0-255, "unit" 0-1 and "signed" -1 to 1;
            "imagenet" and "caffe" are those conventions. Or a function like `preprocess_input`.
        licence: What the model card says of the weights.

    >>> encoder = keras.Sequential([keras.Input((32, 32, 3)), keras.layers.Conv2D(8, 4, 4)])
    >>> register_backbone("mine", encoder, "unit")
    >>> run = train("photos", "runs/mine", backbones="mine", size=32)
    """
    from fridgesnap_ml.core.backbones.custom import from_model

    if name in BACKBONES:
        raise InputError(f"{name} is one of our own backbones; choose another name")
    with building_models():
        REGISTERED[name] = from_model(name, model, preprocessing, licence)


def pretrained_backbone(name: str, size: int | None = None) -> "keras.Model":
    """One of our backbones as a Keras model, to build your own network on.

    Args:
        name: Any that `backbones=` takes.
        size: The side of its input. A convolutional one can leave that open.

    Returns:
        A frozen model from RGB in 0-255 to the last feature map. Its preprocessing is inside it.

    >>> pretrained_backbone("resnet34_a1", 64).output_shape
    (None, 2, 2, 512)
    """
    with building_models():
        import keras

        from fridgesnap_ml.core.backbones.attach import attach

        pixels = keras.Input((size, size, 3))
        return keras.Model(pixels, attach(pixels, get_backbone(name)).feature_map)


def registered_weights(names: Iterable[str]) -> dict[str, list[str]]:
    """A run's setting that ties it to the users' models among `names`, if there are any."""
    own = [REGISTERED[name] for name in names if name in REGISTERED]
    return {"weights": [f"{b.weights}, {b.preprocessing}" for b in own]} if own else {}


def describe_weights(names: Iterable[str]) -> dict[str, str]:
    """Each backbone's source and licence, for a model card."""
    return {b.name: f"{b.weights} ({b.licence})" for b in map(get_backbone, names)}
