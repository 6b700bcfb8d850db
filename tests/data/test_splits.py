import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from data_tools.datasets.listing import Photo
from data_tools.datasets.manifest import load_manifest
from data_tools.datasets.splits import complete_splits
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
            assert abs(counts[str(label), split] - share * size) < 1.1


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
