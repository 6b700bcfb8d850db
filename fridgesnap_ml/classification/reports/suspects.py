"""The photos that a review of a run offers. The report counts the same ones."""

from dataclasses import dataclass

from data_tools.datasets.stored import read_split
from data_tools.formats.listing import Photo
from data_tools.support.files import fingerprint
from fridgesnap_ml.core.runs.folder import APPLIED_CORRECTIONS, Run


@dataclass(frozen=True)
class ReviewItem:
    """A photo to judge, with any guess of the model's, and any `note` on why it is shown."""

    photo: Photo
    predicted: str = ""
    probability: float = 0.0
    note: str = ""

    @property
    def key(self) -> str:
        """Identical files with one label share it, since one decision settles them all."""
        return fingerprint([self.photo.digest, self.photo.label])


def suspected_label_errors(run: Run) -> list[ReviewItem]:
    if not run.has("doubted_labels.csv"):
        return []
    by_name = {p.name: p for p in read_split(run.folder / "split.csv") if p.split != "test"}
    rows = run.table("doubted_labels").itertuples()
    items = [
        ReviewItem(by_name[r.path], r.predicted, r.probability) for r in rows if r.path in by_name
    ]
    return unsettled(run, items)


def unsettled(run: Run, items: list[ReviewItem], blind: bool = False) -> list[ReviewItem]:
    """Each photo once, less those that the corrections which the run was trained with settled."""
    applied = run.corrections(APPLIED_CORRECTIONS).decisions
    settled = {each.sha256 for each in applied if each.blind or not blind}
    distinct: dict[str, ReviewItem] = {}
    for item in items:
        if item.photo.digest not in settled:
            distinct.setdefault(item.key, item)
    return list(distinct.values())
