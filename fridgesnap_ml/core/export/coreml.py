"""A Core ML package, which takes an image. Only Apple's systems can run one."""

import contextlib
import io
import sys
from pathlib import Path
from typing import Any

from data_tools.support.errors import InputError
from data_tools.support.host import native_logs_hidden, quiet_loggers, unless_shared
from fridgesnap_ml.core.export.source import ExportSource


def write(source: ExportSource, path: Path) -> str:
    import coremltools as ct

    if sys.platform == "win32":
        raise InputError("coremltools cannot write a model on Windows; export under WSL")
    _register_erfc()
    card, names = source.card, sorted(source.output_names)  # as TensorFlow orders a dictionary
    outputs = {name: f"Identity_{at}".removesuffix("_0") for at, name in enumerate(names)}
    labels = None
    if source.interface.picks_one_class:
        labels = ct.ClassifierConfig(card.classes, "label", outputs["probabilities"])
    with (
        native_logs_hidden(),
        quiet_loggers("coremltools"),
        unless_shared(contextlib.redirect_stderr(io.StringIO())),
    ):
        common = {
            "inputs": [ct.ImageType("pixels", (1, 3, card.size, card.size), channel_first=True)],
            "minimum_deployment_target": ct.target.iOS16,
        }
        function = source.function(255, channels_first=True)[0].get_concrete_function()
        compiled = ct.convert(
            [function],
            "tensorflow",
            convert_to="milinternal",
            compute_precision=ct.precision.FLOAT32,
            **common,
        )
        # Convert in two steps. In one, coremltools miscounts the outputs of a classifier that has a
        # second output.
        compiled.functions["main"].output_types = None
        model = ct.convert(
            compiled,
            **common,
            classifier_config=labels,
            pass_pipeline=_passes(card.quantize),
            compute_precision=ct.precision.FLOAT32
            if card.quantize == "none"
            else ct.precision.FLOAT16,
            skip_model_load=True,
        )
        spec = model.get_spec()
        for name, output in outputs.items():
            ct.utils.rename_feature(
                spec, "label_probs" if labels and name == "probabilities" else output, name
            )
        spec.description.metadata.userDefined["labels"] = source.labels
        ct.models.MLModel(spec, weights_dir=model.weights_dir, skip_model_load=True).save(str(path))
    _check_interface(source, path)
    return "iOS 16 or macOS 13"


def _register_erfc() -> None:
    """TensorFlow's exact GELU uses `1 - erf` as one operator, which the converter lacks."""
    from coremltools.converters.mil import Builder, register_tf_op

    @register_tf_op(override=True)
    def Erfc(context: Any, node: Any) -> None:
        erf = Builder.erf(x=context[node.inputs[0]])
        context.add(node.name, Builder.sub(x=1.0, y=erf, name=node.name))


def _passes(quantize: str) -> Any:
    """Weights are packed during conversion, since a finished classifier cannot be rewritten."""
    import coremltools as ct

    passes = ct.PassPipeline.DEFAULT
    if quantize == "int8":
        tools, name = ct.optimize.coreml, "compression::linear_quantize_weights"
        packing = tools.OpLinearQuantizerConfig(weight_threshold=20_000)
        passes.append_pass(name)
        passes.set_options(name, {"config": tools.OptimizationConfig(packing)})
    return passes


def _check_interface(source: ExportSource, path: Path) -> None:
    import coremltools as ct

    description = ct.utils.load_spec(str(path)).description
    picture, outputs = description.input[0].type.imageType, {x.name for x in description.output}
    if not (
        picture.width == picture.height == source.card.size and outputs >= {*source.output_names}
    ):
        raise InputError(
            f"the export is broken and was not kept: its outputs are {sorted(outputs)}"
        )
