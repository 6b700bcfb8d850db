"""Masks in a folder, with their class list, each food's share, and the order to correct them in."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import Image

from data_tools.support.files import read_csv, write_csv
from fridgesnap_ml.core.serving.batch import PhotoBatch, Writer
from segmentation.serving.segmenter import Segmentation

if TYPE_CHECKING:
    import pandas as pd


class MaskWriter(Writer):
    patterns = ("masks/{}.png",)
    shared_files = ("shares.csv", "to_correct.csv", "classes.txt")

    def start(self, batch: PhotoBatch, classes: Sequence[str]) -> None:
        super().start(batch, classes)
        # Never mix predictions into a folder of drawn masks, where they would look like the truth.
        batch.outputs.require_only_ours("masks")
        names = "".join(f"{at} {name}\n" for at, name in enumerate(classes))
        batch.outputs.write_class_list("classes.txt", names, "masks", batch.all_files)
        self._shares: dict[str, list[dict]] = {}
        self._doubts: dict[str, list[dict]] = {}

    def add(self, stem: str, result: Segmentation) -> None:
        from data_tools.formats.drafts import mask_mark

        picture, mark = Image.fromarray(result.mask), mask_mark(result.mask)
        self.batch.save(f"masks/{stem}.png", picture, pnginfo=mark)
        names = {"path": result.image.name, "mask": f"{stem}.png"}
        self._shares[stem] = [names | row for row in result.rows()]
        self._doubts[stem] = [names | {"uncertainty": result.uncertainty}]

    def finish(self) -> None:
        columns = ("food", "pixels", "share", "share_of_photo")
        doubts = self._updated("to_correct.csv", self._doubts, "uncertainty")
        tables = {
            "shares.csv": self._updated("shares.csv", self._shares, *columns),
            "to_correct.csv": doubts.sort_values("uncertainty", ascending=False, kind="stable"),
        }
        for name, table in tables.items():
            with self.batch.outputs.write(name) as draft:
                write_csv(draft, table)

    def _updated(self, name: str, new: dict[str, list[dict]], *columns: str) -> "pd.DataFrame":
        """The table's rows on the masks of earlier runs, and then the new rows in order."""
        import pandas as pd

        outputs, rows = self.batch.outputs, []
        if outputs.has_written(name):
            earlier = read_csv(outputs.folder / name, ["path", "mask", "food"])
            masks = set(earlier["mask"]) - {f"{stem}.png" for stem in new}
            kept = [mask for mask in masks if outputs.has_written(f"masks/{mask}")]
            rows = earlier[earlier["mask"].isin(kept)].to_dict("records")
        stems = dict.fromkeys(self.batch.stems[image] for image in self.batch.images)
        rows += [row for stem in stems for row in new.get(stem, [])]
        return pd.DataFrame(rows, columns=["path", "mask", *columns])
