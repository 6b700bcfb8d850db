"""The record of one trained model, for any task."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from fridgesnap_ml.core.runtime.hardware import describe_hardware

History = list[dict[str, float]]  # each epoch's scores


@dataclass(frozen=True)
class Record:
    """What `trials/<trial>.json` holds.

    `status` is "ok", or "failed" with a `cause`. The first format also has "partial".
    `results` are numbers by column name, such as "seconds" and "val_accuracy". `pictures` are rows
    of data URIs with captions, for the report.
    """

    trial: str
    settings: dict[str, Any]
    status: str = "ok"
    results: dict[str, float] = field(default_factory=dict)
    history: History = field(default_factory=list)
    pictures: list[list[tuple[str, str]]] = field(default_factory=list)
    cause: str = ""
    hardware: str = field(default_factory=describe_hardware)
    order: int = 0

    def to_json(self) -> dict[str, Any]:
        """One flat object, in which every key that is not a field is a result."""
        return {
            name: value for name, value in vars(self).items() if name != "results"
        } | self.results

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Record":
        names = {each.name for each in fields(cls)}
        results = {name: value for name, value in stored.items() if name not in names}
        return cls(**{name: stored[name] for name in names & set(stored)}, results=results)
