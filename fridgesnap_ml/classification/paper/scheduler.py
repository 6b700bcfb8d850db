"""Trains each trial of a run once, and turns the best into its model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from data_tools.datasets.manifest import Manifest
from data_tools.support.console import counted, say
from data_tools.support.errors import InputError
from data_tools.support.files import read_json
from fridgesnap_ml.classification.linear.probe import fit_probe, fit_probe_on_tuned
from fridgesnap_ml.classification.metrics import paired_difference
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.search import Score
from fridgesnap_ml.classification.paper.trial import (
    HEAD_SUFFIX,
    POOLED,
    VAL_SUFFIX,
    Executor,
    feature_spec,
    leader,
    validation_score,
)
from fridgesnap_ml.classification.reports.evidence import known_scores, write_evidence
from fridgesnap_ml.classification.serving.saving import write_classifier
from fridgesnap_ml.core.features.extract import cached_features
from fridgesnap_ml.core.numerics import unit_length
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record

CLOSE_CALL_SEEDS = 3


class TrialScheduler:
    """Runs the trials that a run folder lacks on an executor, and saves their records.

    With `settle`, candidates within noise of the best are trained with more seeds. `steps` holds
    the records on which each comparison was decided.
    """

    def __init__(
        self, run: Run, manifest: Manifest, executor: Executor, settle: bool = False
    ) -> None:
        self._run, self._manifest, self._executor, self._settle = run, manifest, executor, settle
        self._close_calls: set[Trial] = set()
        self.steps: list[dict[Trial, list[Record]]] = []
        self._failed_now: set[str] = set()  # earlier commands' failures get another try

    def score(self, configurations: Sequence[Trial], seeds: Sequence[int]) -> list[Score | None]:
        """Each configuration's validation score, averaged over the seeds."""
        spare = [seed for seed in range(CLOSE_CALL_SEEDS) if seed not in seeds]
        more = spare[: max(0, CLOSE_CALL_SEEDS - len(seeds))] if self._settle else []

        def seeded(each: Trial) -> list[Trial]:
            own = [*seeds, *more] if each in self._close_calls else seeds
            return [replace(each, seed=seed) for seed in own]

        while True:
            trials = dict.fromkeys(trial for each in configurations for trial in seeded(each))
            self._train([trial for trial in trials if not self._is_done(trial)])
            records = {each: self._records(seeded(each)) for each in configurations}
            scores = {each: mean for each in records if (mean := _mean_score(records[each]))}
            best = max(scores, key=scores.__getitem__, default=None)
            close = {
                each
                for each in scores
                if best and more and self.gap(records[best], records[each])[1] <= 0
            }
            if len(close) < 2 or close <= self._close_calls:
                self.steps.append(records)
                return [scores.get(each) for each in configurations]
            self._close_calls |= close

    def gap(
        self, first: Sequence[Record], second: Sequence[Record], split: str = "val"
    ) -> tuple[float, float, float]:
        """The paired difference in accuracy, or NaN if a trial kept no predictions."""
        suffix = VAL_SUFFIX if split == "val" else ".npy"
        paths = [[self._run.trial_path(r.trial, suffix) for r in side] for side in (first, second)]
        if not all(path.exists() for side in paths for path in side):
            return np.nan, np.nan, np.nan
        targets = self._manifest.targets[self._manifest.indices(split)]
        right = ([np.load(path).argmax(axis=1) == targets for path in side] for side in paths)
        return paired_difference(*map(np.array, right))

    def save_winner(self) -> str | None:
        """Write the best trial's model and evidence, unless they are there, and return its key."""
        run, best = self._run, leader(self._run)
        if best is None:
            return None
        key, trial = best.trial, Trial.from_stored(best.settings)
        evidence = run.folder / "evidence.json"
        if not (
            run.model_path.exists() and evidence.exists() and read_json(evidence)["trial"] == key
        ):
            if not run.trial_path(key, HEAD_SUFFIX).exists():  # the model was deleted
                self._train_again(trial)
                return self.save_winner()
            say(f"Saving the best model: {trial.title}")
            run.report_path.unlink(missing_ok=True)
            evidence.unlink(missing_ok=True)
            self._save(trial, best)
        run.trial_path(key, HEAD_SUFFIX).unlink(missing_ok=True)
        return key

    def _save(self, trial: Trial, record: Record) -> None:
        from fridgesnap_ml.classification.paper.model import paper_model

        run, manifest = self._run, self._manifest
        with np.load(run.trial_path(trial.key, HEAD_SUFFIX)) as arrays:
            weights = [arrays[name] for name in arrays.files if name != POOLED]
            tuned = arrays.get(POOLED)
        # The paper's head is not cross-validated, so a linear head finds the suspected label errors
        # and sets the open-set threshold.
        if tuned is None:
            maps = cached_features(feature_spec(trial), manifest.photos)
            cells = (maps[at : at + 1].reshape(-1, maps.shape[-1]) for at in range(len(maps)))
            features = unit_length(np.vstack([each.mean(0, dtype=np.float32) for each in cells]))
            linear = fit_probe(None, features, manifest, manifest.indices("train", "val"))
        else:
            features = unit_length(tuned)
            linear = fit_probe_on_tuned(features, manifest)[0]
        known = known_scores(manifest, linear.open_set, features, linear.kept)
        run.write_record(record := replace(record, results=record.results | known))
        model = paper_model(trial, weights, linear.open_set)
        classifier = write_classifier(
            run.model_path, model, manifest, [trial.backbone], record.results
        )
        held_out = linear.blend.held_out_logits
        write_evidence(run, manifest, record.trial, trial.title, classifier, features, held_out)

    def _train_again(self, trial: Trial) -> None:
        """Train a finished trial for its weights. A failure leaves its record as it was."""
        (record,) = self._executor(self._run, self._manifest, [trial])
        if record.status == "failed":
            raise InputError(f"the best model could not be trained again: {record.cause}")
        self._run.write_record(record)

    def _records(self, trials: Sequence[Trial]) -> list[Record]:
        return [record for trial in trials if (record := self._run.record(trial.key))]

    def _is_done(self, trial: Trial) -> bool:
        record = self._run.record(trial.key)
        return trial.key in self._failed_now or (record is not None and record.status != "failed")

    def _train(self, wanted: list[Trial]) -> None:
        for record in self._executor(self._run, self._manifest, wanted):
            self._run.write_record(record)
            title = Trial(**record.settings).title
            if record.status == "failed":
                self._failed_now.add(record.trial)
                say(f"{title}: failed: {record.cause}")
            else:
                say(
                    f"{title}: validation accuracy {record.results['val_accuracy']:.3f} "
                    f"({counted(int(record.results['epochs']), 'epoch')}, "
                    f"{record.results['seconds']:.0f} s)"
                )
            self._drop_beaten_heads()

    def _drop_beaten_heads(self) -> None:
        best = leader(self._run)
        for record in self._run.records():
            if record.status == "ok" and best and record.trial != best.trial:
                self._run.trial_path(record.trial, HEAD_SUFFIX).unlink(missing_ok=True)


def _mean_score(records: Sequence[Record]) -> Score | None:
    if any(record.status == "failed" for record in records):
        return None
    accuracy, loss = np.mean([validation_score(record) for record in records], axis=0)
    return round(float(accuracy), 12), float(loss)
