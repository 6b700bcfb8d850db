"""The text towers of SigLIP 2 and OWL-ViT: from sentences to vectors in their image towers' space.

The table of token vectors is most of SigLIP 2's file, so it stays outside the graph.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import keras
import numpy as np
from tokenizers import (
    Padding,
    Regex,
    Tokenizer,
    Truncation,
    models,
    normalizers,
    pre_tokenizers,
)

from data_tools.support.files import read_json, read_text
from fridgesnap_ml.core.backbones import blocks, weights
from fridgesnap_ml.core.backbones.spec import Backbone

TextEncoder = Callable[[Sequence[str]], np.ndarray]
Tokenize = Callable[[Sequence[str]], np.ndarray]

_START, _END = "<|startoftext|>", "<|endoftext|>"
_CLIP_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


def siglip(backbone: Backbone) -> TextEncoder:
    """SigLIP's text tower. It takes lower case padded to full length, and reads the last token."""
    tensor = blocks.within(weights.download(backbone), "text_model")
    tokenizer = Tokenizer.from_file(weights.download_file(backbone, "tokenizer.json"))
    look_up, inputs = _token_vectors(tensor)
    tokenizer.truncation = Truncation(inputs.shape[1])
    tokenizer.padding = Padding(length=inputs.shape[1])
    compiled = tokenizer.compile()
    x = blocks.encoder(inputs, tensor, blocks.tanh_gelu)[:, -1]
    x = blocks.dense(blocks.norm(x, tensor, "final_layer_norm"), blocks.affine(tensor, "head"))
    model = keras.Model(inputs, x)

    def encode(texts: Sequence[str]) -> np.ndarray:
        ids = [each.ids for each in compiled.encode_batch([text.lower() for text in texts])]
        return model.predict_on_batch(look_up(np.array(ids)))

    return encode


def owlvit(backbone: Backbone) -> TextEncoder:
    """CLIP's tower, which reads left to right and gives the vector at the end token."""
    checkpoint = blocks.within(weights.download(backbone), "owlvit")
    tensor = blocks.within(checkpoint, "text_model")
    look_up, inputs = _token_vectors(tensor)
    tokenize = _clip_tokenizer(backbone, inputs.shape[1])
    x = blocks.encoder(inputs, tensor, blocks.quick_gelu, 1e-5, causal=True)
    model = keras.Model(inputs, blocks.norm(x, tensor, "final_layer_norm", 1e-5))
    projection = checkpoint("text_projection.weight").T

    def encode(texts: Sequence[str]) -> np.ndarray:
        ids = tokenize(texts)
        ends = ids.argmax(axis=1)  # the end token has the highest id
        return model.predict_on_batch(look_up(ids))[np.arange(len(ids)), ends] @ projection

    return encode


def _token_vectors(
    tensor: weights.Checkpoint,
) -> tuple[Callable[[np.ndarray], np.ndarray], keras.KerasTensor]:
    """A function from token ids to the tower's input, and that input."""
    table = tensor("embeddings.token_embedding.weight")
    positions = tensor("embeddings.position_embedding.weight")
    return lambda ids: table[ids] + positions, keras.Input(positions.shape)


def _clip_tokenizer(backbone: Backbone, length: int) -> Tokenize:
    """The repository has CLIP's vocabulary and merges, but no file of the whole tokenizer."""
    vocabulary = read_json(Path(weights.download_file(backbone, "vocab.json")))
    lines = read_text(Path(weights.download_file(backbone, "merges.txt"))).splitlines()
    merges = [(first, second) for first, second in map(str.split, lines[1:])]
    tokenizer = Tokenizer(
        models.BPE(vocabulary, merges, end_of_word_suffix="</w>", byte_level=True)
    )
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(_CLIP_WORDS), "removed", invert=True)
    compiled = tokenizer.compile()

    def tokenize(texts: Sequence[str]) -> np.ndarray:
        ids = np.zeros((len(texts), length), int)
        for row, words in zip(ids, compiled.encode_batch(list(texts)), strict=True):
            framed = [vocabulary[_START], *words.ids[: length - 2], vocabulary[_END]]
            row[: len(framed)] = framed
        return ids

    return tokenize
