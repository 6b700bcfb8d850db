"""One append-only file of features for each backbone, size and preprocessing.

A record is a photo's digest, a checksum and the float16 features. A record that was cut off or
damaged fails its checksum and is computed again, so the file never yields wrong features.
"""

import math
import secrets
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache

import numpy as np
from filelock import FileLock

from data_tools.images.decode import DECODER_VERSION
from data_tools.support.errors import InputError
from data_tools.support.files import cache_root, fingerprint, read_json, write_json
from fridgesnap_ml.core.backbones.spec import Backbone

_FORMAT = 2
INT8_VERSION = 3  # raise it when a change to `runtime/onnx_int8.py` alters the outputs
_HEADER_BYTES = 36


@dataclass(frozen=True)
class FeatureSpec:
    """Everything, besides the photo, that decides a feature's value."""

    backbone: Backbone
    size: int
    scaling: str = "native"
    pooled: bool = False
    int8: bool = False  # whether its matrix products are taken in 8-bit integers

    @property
    def key(self) -> str:
        """Its name in the cache."""
        backbone = self.backbone
        graph = [backbone.name, backbone.weights, backbone.graph_version, self.size, self.pooled]
        identity = [_FORMAT, DECODER_VERSION, *graph, asdict(backbone.scaled(self.scaling))]
        identity.append(INT8_VERSION if self.int8 else False)
        return f"{backbone.slug}-{self.size}-{fingerprint(identity)}"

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


@dataclass
class _Known:
    """This process's index of one cache file, so that each record is read and checked only once."""

    scanned: int = 0
    unchecked: dict[str, list[int]] = field(default_factory=dict)  # rows by digest
    rows: dict[str, int] = field(default_factory=dict)


@cache
def _known(token: str) -> _Known:
    return _Known()


class FeatureStore:
    """Features by photo digest. Several processes may share one store."""

    def __init__(self, spec: FeatureSpec) -> None:
        self.spec = spec
        self.folder = cache_root() / "features" / spec.key
        self._records = self.folder / "records.bin"
        self._layout = self.folder / "shape.json"

    def missing(self, digests: Iterable[str]) -> list[str]:
        """The digests that have no whole record."""
        wanted = list(dict.fromkeys(digests))
        rows = self._find(wanted)[1]
        return [digest for digest in wanted if digest not in rows]

    def features(self, digests: Sequence[str]) -> Features:
        records, rows = self._find(digests)
        if records is None or not all(digest in rows for digest in digests):
            raise InputError("the cache was cleared during this run; start the command again")
        return Features(records["values"], np.array([rows[digest] for digest in digests]))

    def append(self, digests: Sequence[str], values: np.ndarray) -> None:
        if not np.abs(values).max() <= np.finfo(np.float16).max:
            raise InputError(f"the features of {self.spec.title} do not fit in float16")
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._lock(), self._records.open("ab") as file:
            if not self._layout.exists():
                # The token tells this file from an earlier one that was cleared.
                write_json(self._layout, {"shape": values.shape[1:], "token": secrets.token_hex(8)})
            size = self._record_type().itemsize
            file.truncate(file.tell() // size * size)  # drop a record that a crash cut off
            for digest, row in zip(digests, values.astype("<f2"), strict=True):
                key, body = bytes.fromhex(digest), row.tobytes()
                file.write(key + _checksum(key, body) + body)

    def _lock(self) -> FileLock:
        return FileLock(self.folder / "lock")

    def _record_type(self) -> np.dtype:
        shape = tuple(read_json(self._layout)["shape"])
        return np.dtype([("key", "V32"), ("checksum", "V4"), ("values", "<f2", shape)])

    def _find(self, digests: Iterable[str]) -> tuple[np.ndarray | None, dict[str, int]]:
        """The mapped records, and the rows of those that were checked, `digests` among them.

        It needs no lock, since a whole record never changes.
        """
        if not (self._layout.exists() and self._records.exists()):
            return None, {}
        kind, known = self._record_type(), _known(read_json(self._layout)["token"])
        if not (count := self._records.stat().st_size // kind.itemsize):
            return None, {}
        records = np.memmap(self._records, kind, "r", shape=count)
        for row, key in enumerate(records["key"][known.scanned :].tolist(), known.scanned):
            known.unchecked.setdefault(key.hex(), []).append(row)
        known.scanned = count
        for digest in digests:
            for row in known.unchecked.pop(digest, []):
                record = records[row].tobytes()
                if record[32:_HEADER_BYTES] == _checksum(record[:32], record[_HEADER_BYTES:]):
                    known.rows[digest] = row
        return records, known.rows


def _checksum(key: bytes, body: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(key)).to_bytes(4, "little")
