import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from PIL import Image, ImageOps

from data_tools.datasets.manifest import load_manifest
from data_tools.datasets.splits import complete_splits
from data_tools.formats.listing import Photo
from data_tools.support.errors import InputError


def fake(entries):
    return [
        Photo(Path(str(n)), str(n), label, "", f"d{group}", group)
        for n, (label, group) in enumerate(entries)
    ]


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 40)), min_size=1), st.integers(0, 9)
)
def test_a_group_is_never_cut_and_order_does_not_matter(entries, seed):
    photos = complete_splits(fake(entries), seed)
    assert len({(p.group, p.split) for p in photos}) == len({p.group for p in photos})
    assert complete_splits(fake(entries)[::-1], seed) == photos[::-1]


@given(st.lists(st.integers(3, 120), min_size=2, max_size=4), st.integers(0, 9))
def test_each_class_is_split_64_16_20(sizes, seed):
    labels = [str(label) for label, size in enumerate(sizes) for _ in range(size)]
    counts = Counter(
        (p.label, p.split)
        for p in complete_splits(fake(zip(labels, range(999), strict=False)), seed)
    )
    for label, size in enumerate(sizes):
        for split, share in {"train": 0.64, "val": 0.16, "test": 0.2}.items():
            assert counts[str(label), split] >= 1
            assert abs(counts[str(label), split] - share * size) <= (3 if split == "train" else 1.5)


def test_the_seed_changes_the_split_and_the_limit_shrinks_it(photos):
    assert load_manifest(photos).identity == load_manifest(photos).identity
    assert load_manifest(photos).identity != load_manifest(photos, seed=1).identity
    assert set(load_manifest(photos, 5).table().label.value_counts()) == {5}


def test_edited_copies_stay_on_one_side(tmp_path, draw_classes):
    draw_classes(tmp_path, {"a": 10, "b": 10})
    for number in range(10):
        ImageOps.mirror(Image.open(tmp_path / f"a/{number}.png")).save(
            tmp_path / f"b/m{number}.jpg", quality=90
        )
    sides = load_manifest(tmp_path).table().set_index("path").split
    assert all(sides[f"a/{n}.png"] == sides[f"b/m{n}.jpg"] for n in range(10))


def test_given_splits_are_kept_and_their_leaks_marked(tmp_path, draw_classes):
    draw_classes(tmp_path / "zip", {"Training/a": 10, "Training/b": 10, "TEST/a": 2, "TEST/b": 2})
    shutil.copy(tmp_path / "zip/Training/a/0.png", tmp_path / "zip/TEST/a/copy.png")
    (tmp_path / "zip/Training/a/cut.jpg").touch()
    manifest = load_manifest(tmp_path)
    table = manifest.table()
    assert table.split.value_counts().to_dict() == {"train": 16, "test": 5, "val": 4}
    assert (table.path.str.contains("TEST") == (table.split == "test")).all()
    assert list(table.path[table.leaked]) == ["zip/TEST/a/copy.png"]
    assert manifest.left_out == {"zip/Training/a/cut.jpg": "empty file"}


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"a": 5}, "only one class, 'a'"),
        ({"a": 5, "b": 5, "c": 0}, "'c' is empty"),
        ({"a": 5, "b": 2}, "'b' is too small to split"),
        ({"train/a": 5, "train/b": 5, "test/c": 1}, "'c' is in the test split but not in train"),
        ({"train/a": 5, "b": 5}, "mixes the split folder"),
        ({}, "does not exist"),
    ],
)
def test_unfit_data_is_refused_with_the_cause(tmp_path, draw_classes, counts, message):
    with pytest.raises(InputError, match=message):
        load_manifest(draw_classes(tmp_path / "data", counts))


@given(st.integers(20, 80), st.integers(0, 9))
def test_removing_a_photo_of_each_class_moves_few_others(size, seed):
    photos = fake((str(number // size), number) for number in range(20 * size))
    before = complete_splits(photos, seed)
    after = complete_splits([photo for photo in photos if photo.group % size], seed)
    assert len(set(after) - set(before)) <= 0.05 * len(after)


def test_a_group_column_stays_on_one_side(tmp_path, draw_classes):
    draw_classes(tmp_path, {"a": 12, "b": 12})
    rows = [f"{label}/{n}.png,{label},day {n // 2}" for label in "ab" for n in range(12)]
    (tmp_path / "list.csv").write_text("\n".join(["path,label,group", *rows]))
    photos = load_manifest(tmp_path / "list.csv").photos
    assert len({(photo.given_group, photo.split) for photo in photos}) == 6
    assert {photo.split for photo in photos} == {"train", "val", "test"}


def test_a_copy_between_given_train_and_validation_is_reported(tmp_path, draw_classes):
    draw_classes(tmp_path, {"train/a": 6, "train/b": 6, "val/a": 1, "val/b": 1})
    shutil.copy(tmp_path / "train/a/0.png", tmp_path / "val/a/copy.png")
    manifest = load_manifest(tmp_path)
    assert list(manifest.table().query("leaked_val").path) == ["val/a/copy.png"]
    assert "1 validation photo has a copy in train" in manifest.notes[0]
