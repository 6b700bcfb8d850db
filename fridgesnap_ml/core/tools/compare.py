"""Two runs' models, compared on test photos that neither was trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from data_tools.datasets.corrections import Corrections
from data_tools.datasets.photo_set import PhotoSet
from data_tools.datasets.shared_test import shared_test_photos
from data_tools.formats.listing import Photo
from data_tools.images.decode import read_photo
from data_tools.support.console import counted
from data_tools.support.errors import InputError
from data_tools.support.files import write_csv
from data_tools.support.names import class_key
from data_tools.support.outputs import Outputs
from data_tools.support.pages import Section, photo_uri, write_page
from fridgesnap_ml.core.runs.folder import APPLIED_CORRECTIONS, Run
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.tasks.registry import DEFAULT_TASK, find_model
from fridgesnap_ml.core.tasks.tally import Tally
from fridgesnap_ml.core.tasks.task import Task

_PICTURES = 60
_LEAST_CHANGE = 0.01  # of one photo's score, for it to count as won or lost
_SIDES = ("first", "second")


@dataclass(frozen=True)
class Comparison:
    """Two models on the same photos.

    Attributes:
        scores: Each model's score, as `first_<score>` and `second_<score>`, and `gain`, the
            second's less the first's. `gain_low` and `gain_high` are its paired 95% interval.
        per_class: The same for each class.
        photos: Each photo's label, and both answers.
        notes: Whose labels were used, and what changed between the runs.
        score: "accuracy" for one label, "f1" for several, and "miou" for masks.
    """

    scores: dict[str, float]
    per_class: pd.DataFrame
    photos: pd.DataFrame
    notes: list[str]
    score: str

    @property
    def verdict(self) -> str:
        scores = self.scores
        gain, low, high = (100 * scores[name] for name in ("gain", "gain_low", "gain_high"))
        who = "These photos cannot tell them apart"
        if low > 0 or high < 0:
            who = "The second is better" if low > 0 else "The first is better"
        change = "the same"
        if gain:
            change = f"{abs(gain):.1f} points {'higher' if gain > 0 else 'lower'}"
        return (
            f"{who}: {self.score} {scores[f'first_{self.score}']:.1%} and "
            f"{scores[f'second_{self.score}']:.1%} on "
            f"{counted(int(scores['photos']), 'photo')}. The second is {change} (95% interval "
            f"{low:+.1f} to {high:+.1f}): it won {scores['won']} and lost {scores['lost']}."
        )


def compare(
    first: str | Path | Run, second: str | Path | Run, out: str | Path | None = None
) -> Comparison:
    """Score two runs' models on the test photos of either that neither was trained on.

    The labels are the second run's, with its merges and its blind corrections. Corrections of test
    photos that a model's guess may have prompted are left out.

    Args:
        first: A run folder, usually the earlier, or one of its models, as `trials/unet.keras` is.
        second: The one to set against it, of the same task.
        out: A folder for `comparison.csv`, and a page of the photos won and lost.

    Returns:
        A `Comparison`, whose `verdict` says it in a sentence.

    >>> compare("runs/best", "runs/best").scores["gain"]
    0.0
    """
    runs, task, models = open_runs([first, second])
    outputs = Outputs(out, ["comparison.csv", "comparison.html"]) if out else None
    for run, model in zip(runs, models, strict=True):
        if not model.training_photos.complete:
            raise InputError(
                f"the training photos of {run.folder} are not known, so the other run's test "
                "photos may be among them; save it with trained_on=, or use evaluate on new photos"
            )
    earlier, later = map(task.run_data, runs)
    corrections = runs[1].corrections(APPLIED_CORRECTIONS).spelt_like(runs[1].data.classes)
    test = _shared_test(earlier, later, models, corrections)
    tallies = [task.tallied(x, test, list(map(corrections.merged, x.classes))) for x in models]
    notes = [
        _whose_labels(test.photos, earlier.photos, corrections),
        _what_changed(runs, earlier.photos, later.photos),
    ]
    result = _comparison(tallies[0], tallies[1], notes)
    if outputs:
        names = (getattr(each, "folder", each) for each in (first, second))
        _write(result, test.photos, " against ".join(map(str, names)), outputs)
    return result


def open_runs(given: Sequence[str | Path | Run]) -> tuple[list[Run], Task, list[SavedModel]]:
    """Run folders or their models, which must be of one task."""
    runs, found = [], []
    for each in given:
        path = each.folder if isinstance(each, Run) else Path(each)
        folder = path.parent if path.is_file() else path
        runs.append(Run(folder.parent if path.is_file() and folder.name == "trials" else folder))
        found.append(find_model(path, DEFAULT_TASK))
    tasks = [task for task, _ in found]
    if other := next((at for at, task in enumerate(tasks) if task is not tasks[0]), None):
        raise InputError(f"{runs[0].folder} and {runs[other].folder} are models of different tasks")
    return runs, tasks[0], [load() for _, load in found]


def _shared_test(
    earlier: PhotoSet, later: PhotoSet, models: list[SavedModel], corrections: Corrections
) -> PhotoSet:
    before = {
        p.digest: replace(p, label=corrections.label_of(p, blind_only=True)) for p in earlier.photos
    }

    def with_fair_label(photo: Photo) -> Photo:
        # A version 2 run applied non-blind corrections to test photos too, so prefer the first
        # run's label there.
        first = before.get(photo.digest)
        is_same = first and corrections.label_of(first) == photo.label
        return replace(photo, label=first.label) if first and is_same else photo

    both = replace(later, photos=list(map(with_fair_label, later.photos)))
    both = both.joined(replace(earlier, photos=list(before.values())))
    new = shared_test_photos([earlier.photos, later.photos])
    known = set.intersection(
        *({class_key(corrections.merged(x)) for x in m.classes} for m in models)
    )
    usable = (
        p for p in both.photos if p.digest in new and {*map(class_key, both.shown(p))} <= known
    )
    photos = list({photo.digest: replace(photo, split="test") for photo in usable}.values())
    if not photos:
        raise InputError(
            "the runs have no test photos of shared classes that neither was trained on; use "
            "evaluate with each, on other photos"
        )
    for model in models:
        photos = model.training_photos.unseen(photos)
    return replace(both, photos=photos)


def _comparison(first: Tally, second: Tally, notes: list[str]) -> Comparison:
    shown = [first.dataset.shown(photo) for photo in first.photos]
    table = pd.DataFrame({"path": [p.name for p in first.photos], "label": map("; ".join, shown)})
    alone = np.arange(len(table))[:, np.newaxis]
    gains = np.array([second.main_score(at) - first.main_score(at) for at in alone])
    change = np.select([gains >= _LEAST_CHANGE, gains <= -_LEAST_CHANGE], ["won", "lost"], "")
    table = table.assign(first=first.said, second=second.said, change=change)

    tallies = dict(zip(_SIDES, (first, second), strict=True))
    scores = {"photos": len(table)} | {f"{n}_{x.score}": x.overall for n, x in tallies.items()}
    scores |= dict(zip(("gain", "gain_low", "gain_high"), second.gain_over(first), strict=True))
    scores |= {name: int((change == name).sum()) for name in ("won", "lost")}

    counts = Counter(name for names in shown for name in names)
    per_class = pd.DataFrame({"class": sorted(counts)})
    for side, tally in tallies.items():
        by_key = tally.main_score_by_class().groupby(class_key).first()
        per_class[side] = per_class["class"].map(class_key).map(by_key)
    per_class["photos"] = per_class["class"].map(counts)
    per_class["gain"] = per_class.second - per_class["first"]
    per_class = per_class.sort_values("gain", ignore_index=True)
    return Comparison(scores, per_class, table, notes, first.score)


def _whose_labels(photos: list[Photo], earlier: list[Photo], corrections: Corrections) -> str:
    before = {photo.digest: class_key(corrections.merged(photo.label)) for photo in earlier}
    differing = sum(before.get(p.digest) not in (None, class_key(p.label)) for p in photos)
    sentences = [
        f"Both are scored on the second run's labels; {differing} differ from the first's."
    ]
    if prompted := sum(corrections.label_of(photo) != photo.label for photo in photos):
        sentences.append(f"Not counted: {counted(prompted, 'correction')} not made blind.")
    sentences.append("A wrong test label counts against a right answer, so check them blind.")
    return " ".join(sentences)


def _what_changed(runs: list[Run], earlier: list[Photo], later: list[Photo]) -> str:
    before, after = (
        {p.digest: p.label for p in own if p.split != "test"} for own in (earlier, later)
    )
    relabelled = sum(before[digest] != after[digest] for digest in before.keys() & after.keys())
    changes = [
        f"{counted(relabelled, 'training photo')} relabelled, {len(after.keys() - before)} added "
        f"and {len(before.keys() - after)} removed"
    ]
    first, second = (run.settings for run in runs)
    changes += [
        f"{name} {first[name]} to {second[name]}"
        for name in first
        if name in second and first[name] != second[name]
    ]
    return f"From the first run to the second: {'; '.join(changes)}."


def _write(result: Comparison, photos: list[Photo], title: str, outputs: Outputs) -> None:
    sections = [Section("By class", table=result.per_class)]
    for change in ("won", "lost"):
        pictures = [
            (photo_uri(read_photo(photos[row.Index].path, 192), 160),
             f"{row.path}\nlabelled {row.label}\nfirst: {row.first}\nsecond: {row.second}")
            for row in result.photos[result.photos.change == change].head(_PICTURES).itertuples()
        ]  # fmt: skip
        note = f"{counted(int(result.scores[change]), 'photo')}."
        sections.append(
            Section(
                f"Photos that the second {change}", note, galleries=[pictures] if pictures else []
            )
        )
    with outputs.write("comparison.csv") as draft:
        write_csv(draft, result.photos)
    with outputs.write("comparison.html") as draft:
        write_page(draft, title, "\n".join([result.verdict, *result.notes]), sections)
