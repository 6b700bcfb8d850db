"""One append-only file of features for each backbone, size and preprocessing.

A record is a photo's digest, a checksum and the float16 features. A record that was cut off or
damaged fails its checksum and is computed again, so the file never yields wrong features.
"""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from filelock import FileLock

from data_tools.images.decode import DECODER_VERSION
from data_tools.support.errors import InputError
from data_tools.support.files import cache_root, fingerprint, read_json, write_json
from fridgesnap_ml.backbones.registry import Backbone

_FORMAT = 1
_HEADER_BYTES = 36


@dataclass(frozen=True)
class FeatureSpec:
    """Everything, besides the photo, that decides a feature's value."""

    backbone: Backbone
    size: int
    scaling: str = "native"
    pooled: bool = False

    @property
    def title(self) -> str:
        return f"{self.backbone.name} at {self.size} px"

    @property
    def bytes_per_photo(self) -> int:
        """An upper bound, known without building the graph."""
        cells = 2 if self.pooled else math.ceil(self.size / self.backbone.stride) ** 2
        return _HEADER_BYTES + 2 * cells * self.backbone.channels


@dataclass(frozen=True)
class Features:
    """Some photos' features, read from the mapped file as they are indexed."""

    mapped: np.ndarray
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: np.ndarray | slice) -> np.ndarray:
        return self.mapped[self.rows[index]]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mapped.shape[1:]


class FeatureStore:
    """Features by photo digest. Several processes may share one store."""

    def __init__(self, spec: FeatureSpec) -> None:
        identity: dict = asdict(spec) | {"format": _FORMAT, "decoder": DECODER_VERSION}
        del identity["backbone"]["licence"]
        name = f"{spec.backbone.name}-{spec.size}-{fingerprint(identity)}"
        self.spec = spec
        self.folder = cache_root() / "features" / name
        self._records = self.folder / "records.bin"
        self._layout = self.folder / "shape.json"
        self._rows: dict[str, int] = {}
        self._checked = 0

    def missing(self, digests: Iterable[str]) -> list[str]:
        self._read_new_records()
        return [digest for digest in dict.fromkeys(digests) if digest not in self._rows]

    def features(self, digests: Sequence[str]) -> Features:
        if self.missing(digests):
            raise InputError("the cache was cleared during this run; start the command again")
        mapped = np.memmap(self._records, self._record_type(), "r", shape=self._checked)
        return Features(mapped["values"], np.array([self._rows[digest] for digest in digests]))

    def append(self, digests: Sequence[str], values: np.ndarray) -> None:
        if not np.abs(values).max() <= np.finfo(np.float16).max:
            raise InputError(f"the features of {self.spec.title} do not fit in float16")
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._lock(), self._records.open("ab") as file:
            if not self._layout.exists():
                write_json(self._layout, values.shape[1:])
            size = self._record_type().itemsize
            file.truncate(file.tell() // size * size)  # drop a record that a crash cut off
            for digest, row in zip(digests, values.astype("<f2"), strict=True):
                key, body = bytes.fromhex(digest), row.tobytes()
                file.write(key + _checksum(key, body) + body)

    def _lock(self) -> FileLock:
        return FileLock(self.folder / "lock")

    def _record_type(self) -> np.dtype:
        shape = tuple(read_json(self._layout))
        return np.dtype([("header", f"V{_HEADER_BYTES}"), ("values", "<f2", shape)])

    def _read_new_records(self) -> None:
        if not (self._layout.exists() and self._records.exists()):
            self._rows, self._checked = {}, 0
            return
        size = self._record_type().itemsize
        with self._lock(), self._records.open("rb") as file:
            file.seek(self._checked * size)
            while len(record := file.read(size)) == size:
                key = record[:32]
                if record[32:_HEADER_BYTES] == _checksum(key, record[_HEADER_BYTES:]):
                    self._rows[key.hex()] = self._checked
                self._checked += 1


def _checksum(key: bytes, body: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(key)).to_bytes(4, "little")
