"""The text towers of SigLIP 2 and OWL-ViT: from sentences to vectors in their image towers' space.

The table of token vectors is most of SigLIP 2's file, so it stays outside the graph, and only the
rows that a text needs are read.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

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
from fridgesnap_ml.core.backbones import weights
from fridgesnap_ml.core.backbones.spec import Backbone, TextTower

if TYPE_CHECKING:
    import keras

Tokenize = Callable[[Sequence[str]], np.ndarray]

_START, _END = "<|startoftext|>", "<|endoftext|>"
_CLIP_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


def siglip(backbone: Backbone) -> TextTower:
    """SigLIP's text tower. It takes lower case padded to full length, and reads the last token."""
    look_up, shape = _token_vectors(backbone, "text_model")
    tokenizer = Tokenizer.from_file(weights.download_file(backbone, "tokenizer.json"))
    tokenizer.truncation = Truncation(shape[0])
    tokenizer.padding = Padding(length=shape[0])
    compiled = tokenizer.compile()

    def graph() -> "keras.Model":
        import keras

        from fridgesnap_ml.core.backbones import blocks

        tensor, inputs = blocks.within(weights.download(backbone), "text_model"), keras.Input(shape)
        x = blocks.encoder(inputs, tensor, blocks.tanh_gelu)[:, -1]
        x = blocks.dense(blocks.norm(x, tensor, "final_layer_norm"), blocks.affine(tensor, "head"))
        return keras.Model(inputs, x)

    def encode(run: Callable[[np.ndarray], np.ndarray], texts: Sequence[str]) -> np.ndarray:
        ids = [each.ids for each in compiled.encode_batch([text.lower() for text in texts])]
        return run(look_up(np.array(ids)))

    return TextTower(graph, encode)


def owlvit(backbone: Backbone) -> TextTower:
    """CLIP's tower, which reads left to right and gives the vector at the end token."""
    look_up, shape = _token_vectors(backbone, "owlvit.text_model")
    tokenize = _clip_tokenizer(backbone, shape[0])
    projection = weights.download(backbone)("owlvit.text_projection.weight").T

    def graph() -> "keras.Model":
        import keras

        from fridgesnap_ml.core.backbones import blocks

        tensor = blocks.within(weights.download(backbone), "owlvit.text_model")
        inputs = keras.Input(shape)
        x = blocks.encoder(inputs, tensor, blocks.quick_gelu, 1e-5, causal=True)
        return keras.Model(inputs, blocks.norm(x, tensor, "final_layer_norm", 1e-5))

    def encode(run: Callable[[np.ndarray], np.ndarray], texts: Sequence[str]) -> np.ndarray:
        ids = tokenize(texts)
        ends = ids.argmax(axis=1)  # the end token has the highest id
        return run(look_up(ids))[np.arange(len(ids)), ends] @ projection

    return TextTower(graph, encode)


def _token_vectors(
    backbone: Backbone, tower: str
) -> tuple[Callable[[np.ndarray], np.ndarray], tuple[int, ...]]:
    """A function from token ids to a tower's input, and the shape of that input."""
    file = weights.open_checkpoint(backbone)
    table = file.get_slice(f"{tower}.embeddings.token_embedding.weight")
    positions = file.get_tensor(f"{tower}.embeddings.position_embedding.weight")

    def look_up(ids: np.ndarray) -> np.ndarray:
        different, places = np.unique(ids, return_inverse=True)
        rows = np.concatenate([table[at : at + 1] for at in different.tolist()])
        return rows[places.reshape(ids.shape)] + positions

    return look_up, positions.shape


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
