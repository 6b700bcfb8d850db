"""Run a frozen backbone over the photos that the cache lacks."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from data_tools.images.decode import read_for_model
from data_tools.images.index import read_unchanged
from data_tools.images.views import WHOLE, View
from data_tools.support.console import progress
from data_tools.support.files import require_space
from data_tools.support.parallel import once, thread_map
from fridgesnap_ml.core.backbones.spec import Backbone
from fridgesnap_ml.core.features.store import Features, FeatureSpec, FeatureStore
from fridgesnap_ml.core.runtime.compiled import SessionPool, cached_or_compiled
from fridgesnap_ml.core.runtime.hardware import full_precision, use_cpu_kernels
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.runtime.litert import LiteRtSession, convert
from fridgesnap_ml.core.runtime.onnx_runtime import OnnxSession

if TYPE_CHECKING:
    import keras

BATCH = 16


class Source(Protocol):
    """A photo file and the digest of its content."""

    @property
    def path(self) -> Path: ...

    @property
    def digest(self) -> str: ...


class PhotoFile(NamedTuple):
    """A minimal `Source`, for photos that are not in a data set."""

    path: Path
    digest: str


class Workers(Protocol):
    """Other processes, which add features to the same cache."""

    has_gpus: bool

    def extract(self, spec: FeatureSpec, photos: Sequence[Source], view: View) -> None: ...


_elsewhere: ContextVar[Workers | None] = ContextVar("elsewhere", default=None)


@contextmanager
def extracting_with(workers: Workers) -> Iterator[None]:
    """Within this block, `workers` are asked first to add missing features to the cache."""
    token = _elsewhere.set(workers)
    try:
        yield
    finally:
        _elsewhere.reset(token)


def cached_features(spec: FeatureSpec, photos: Sequence[Source], view: View = WHOLE) -> Features:
    """The features of one view of each photo, computing and storing those that are new."""
    return cached_views(spec, photos, [view])


def cached_views(spec: FeatureSpec, photos: Sequence[Source], views: Sequence[View]) -> Features:
    """The same for several views: all of the first photo's, then all of the next one's."""
    store = FeatureStore(spec)
    sources = {view.key(photo.digest): (photo, view) for photo in photos for view in views}
    if workers := _elsewhere.get():
        for view in views:
            if missing := store.missing(view.key(photo.digest) for photo in photos):
                workers.extract(spec, [sources[key][0] for key in missing], view)
    if missing := store.missing(sources):
        require_space(store.folder, len(missing) * spec.bytes_per_photo, spec.title)
        batches = [missing[start : start + BATCH] for start in range(0, len(missing), BATCH)]

        def decode(batch: list[str]) -> np.ndarray:
            pixels = []
            for photo, own in groupby(map(sources.__getitem__, batch), itemgetter(0)):
                picture = read_for_model(read_unchanged(photo.path, photo.digest), spec.size)
                pixels += [view.pixels(picture, photo.digest, spec.size) for _, view in own]
            return np.stack(pixels)

        results = make_extractor(spec)(thread_map(decode, batches))
        title = f"Features, {spec.title}"
        if views[-1].number:
            title += f", {len(views)} views" if views[1:] else f", {views[0].name}"
        with progress(None, title, len(missing)) as bar:
            for batch, values in zip(batches, results, strict=True):
                store.append(batch, values)
                bar.update(len(batch))
    return store.features([view.key(photo.digest) for photo in photos for view in views])


def fastest_spec(backbone: Backbone, size: int, pooled: bool = False) -> FeatureSpec:
    """In 8-bit integers where the backbone allows it, unless the work will run on a GPU."""
    workers = _elsewhere.get()
    on_cpu = not workers.has_gpus if workers else use_cpu_kernels()
    return FeatureSpec(backbone, size, pooled=pooled, int8=backbone.int8 and on_cpu)


def bytes_to_add(specs: Iterable[FeatureSpec], photos: Sequence[Source]) -> int:
    """At most how much the cache grows to hold these features."""
    digests = [photo.digest for photo in photos]
    return sum(len(FeatureStore(s).missing(digests)) * s.bytes_per_photo for s in set(specs))


def feature_model(spec: FeatureSpec, any_size: bool = False) -> "keras.Model":
    import keras

    from fridgesnap_ml.core.backbones.attach import attach

    pixels = keras.Input((None, None, 3) if any_size else (spec.size, spec.size, 3))
    base = attach(pixels, spec.backbone, spec.scaling)
    return keras.Model(pixels, base.pooled if spec.pooled else base.feature_map)


def compiled_backbone(spec: FeatureSpec) -> SessionPool:
    """The backbone compiled for the CPU. TensorFlow is loaded only if the cache lacks it."""
    spec.backbone.require_size(spec.size)
    # Converting takes as long as extracting hundreds of photos, so a sweep's sizes share one.
    any_size = spec.backbone.any_size and not spec.pooled

    def compile() -> bytes:
        from fridgesnap_ml.core.runtime.onnx_int8 import convert_to_int8

        compiled = (convert_to_int8 if spec.int8 else convert)(feature_model(spec, any_size))
        gc.collect()
        return compiled

    compiled = cached_or_compiled((replace(spec, size=0) if any_size else spec).key, compile)
    if spec.int8:
        return SessionPool(compiled, OnnxSession)
    return SessionPool(compiled, partial(LiteRtSession, size=spec.size if any_size else None))


def make_extractor(spec: FeatureSpec) -> Callable[[Iterable[np.ndarray]], Iterator[np.ndarray]]:
    """A function from batches of pixels to batches of features, on the fastest engine."""
    if not (spec.int8 or use_cpu_kernels()):
        with building_models():
            model = feature_model(spec)

        def in_keras(batch: np.ndarray) -> np.ndarray:
            with full_precision():
                return model.predict_on_batch(batch.astype(np.float32))

        return lambda batches: map(in_keras, batches)
    pool = compiled_backbone(spec)
    return lambda batches: thread_map(
        lambda batch: np.stack([pool.one_of_many(x) for x in batch]), batches, pool.copies
    )


shared_backbone = once(compiled_backbone)  # for those that answer many calls in one process
