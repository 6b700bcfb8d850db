"""Two runs' models, compared on test photos that neither was trained on."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from data_tools.datasets.corrections import Corrections
from data_tools.datasets.shared_test import shared_test_photos
from data_tools.datasets.stored import read_split
from data_tools.formats.listing import Photo
from data_tools.images.decode import read_photo
from data_tools.support.console import counted, progress
from data_tools.support.errors import InputError
from data_tools.support.files import write_csv
from data_tools.support.names import class_key
from data_tools.support.outputs import Outputs
from data_tools.support.pages import Section, photo_uri, write_page
from fridgesnap_ml.classification.metrics import paired_difference
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.serving.loading import load_classifier
from fridgesnap_ml.core.runs.folder import APPLIED_CORRECTIONS, Run

_PICTURES = 60


@dataclass(frozen=True)
class Comparison:
    """Two models on the same photos.

    Attributes:
        scores: Both accuracies, and `gain`, which is the second's less the first's.
        per_class: The same for each class.
        photos: Each photo's label, and both answers.
        notes: Whose labels were used, and what changed between the runs.
    """

    scores: dict[str, float]
    per_class: pd.DataFrame
    photos: pd.DataFrame
    notes: list[str]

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
            f"{who}: {scores['first_accuracy']:.1%} and {scores['second_accuracy']:.1%} on "
            f"{counted(int(scores['photos']), 'photo')}. The second is {change} (95% interval "
            f"{low:+.1f} to {high:+.1f}): it won {scores['won']} and lost {scores['lost']}."
        )


def compare(first: str | Path, second: str | Path, out: str | Path | None = None) -> Comparison:
    """Score two runs' models on the test photos of either that neither was trained on.

    The labels are the second run's, with its merges and its blind corrections. Corrections of test
    photos that a model's guess may have prompted are left out.

    Args:
        first: A run folder, usually the earlier.
        second: The run folder to set against it.
        out: A folder for `comparison.csv`, and a page of the photos won and lost.

    Returns:
        A `Comparison`, whose `verdict` says it in a sentence.

    >>> compare("runs/best", "runs/best").scores["gain"]
    0.0
    """
    runs = Run(first), Run(second)
    outputs = Outputs(out, ["comparison.csv", "comparison.html"]) if out else None
    classifiers = [load_classifier(run.model_path) for run in runs]
    for run, classifier in zip(runs, classifiers, strict=True):
        if not classifier.training_photos.complete:
            raise InputError(
                f"the training photos of {run.folder} are not known, so the other run's test "
                "photos may be among them; save it with trained_on=, or use evaluate on new photos"
            )
    earlier, later = (read_split(run.folder / "split.csv") for run in runs)
    corrections = runs[1].corrections(APPLIED_CORRECTIONS).spelt_like(runs[1].data.classes)
    photos = _shared_test_photos(earlier, later, classifiers, corrections)
    notes = [_whose_labels(photos, earlier, corrections), _what_changed(runs, earlier, later)]
    table = pd.DataFrame({"path": [p.name for p in photos], "label": [p.label for p in photos]})
    for name, classifier in zip(("first", "second"), classifiers, strict=True):
        answers = progress(classifier.stream(p.path for p in photos), "Scoring", len(photos))
        labels = [
            "" if isinstance(a, Exception) else classifier.guesses(a, 1)[0].label for a in answers
        ]
        table[name] = list(map(corrections.merged, labels))
    right = pd.DataFrame(
        {n: table[n].map(class_key) == table.label.map(class_key) for n in ("first", "second")}
    )
    table["change"] = (right.second.astype(int) - right["first"]).map({1: "won", -1: "lost", 0: ""})
    gain = paired_difference(right.second.to_numpy(), right["first"].to_numpy())
    scores = {"photos": len(table), **right.mean().add_suffix("_accuracy").to_dict()}
    scores |= dict(zip(("gain", "gain_low", "gain_high"), gain, strict=True))
    scores |= {change: int((table.change == change).sum()) for change in ("won", "lost")}
    by_class = right.groupby(table.label.rename("class"))
    per_class = by_class.mean().assign(photos=by_class.size(), gain=lambda t: t.second - t["first"])
    result = Comparison(scores, per_class.sort_values("gain").reset_index(), table, notes)
    if outputs:
        _write(result, photos, f"{first} against {second}", outputs)
    return result


def _shared_test_photos(
    earlier: list[Photo],
    later: list[Photo],
    classifiers: list[Classifier],
    corrections: Corrections,
) -> list[Photo]:
    listed = {p.digest: replace(p, label=corrections.label_of(p, blind_only=True)) for p in earlier}
    for photo in later:
        # A version 2 run applied non-blind corrections to test photos too, so prefer the first
        # run's label there.
        first = listed.get(photo.digest)
        if first and corrections.label_of(first) == photo.label:
            photo = replace(photo, label=first.label)
        listed[photo.digest] = photo
    new = shared_test_photos([earlier, later])
    known = set.intersection(
        *({class_key(corrections.merged(name)) for name in c.card.classes} for c in classifiers)
    )
    photos = [p for p in listed.values() if p.digest in new and class_key(p.label) in known]
    if not photos:
        raise InputError(
            "the runs have no test photos of shared classes that neither was trained on; use "
            "evaluate with each, on other photos"
        )
    for classifier in classifiers:
        photos = classifier.training_photos.unseen(photos)
    return photos


def _whose_labels(photos: list[Photo], earlier: list[Photo], corrections: Corrections) -> str:
    before = {photo.digest: class_key(corrections.merged(photo.label)) for photo in earlier}
    differing = sum(before.get(p.digest) not in (None, class_key(p.label)) for p in photos)
    sentences = [
        f"Both are scored on the second run's labels; {differing} differ from the first's."
    ]
    if prompted := sum(corrections.label_of(photo) != photo.label for photo in photos):
        sentences.append(f"Not counted: {counted(prompted, 'correction')} not made blind.")
    sentences.append("A wrong test label counts against a right answer: a blind review finds them.")
    return " ".join(sentences)


def _what_changed(runs: tuple[Run, Run], earlier: list[Photo], later: list[Photo]) -> str:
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
