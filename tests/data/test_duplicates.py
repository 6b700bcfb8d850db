import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from PIL import Image, ImageDraw, ImageFont, ImageOps

from data_tools.datasets.health import audit
from data_tools.datasets.manifest import load_manifest
from data_tools.duplicates.findings import find_duplicates
from data_tools.duplicates.groups import connected, star_groups
from data_tools.duplicates.methods import HASH_METHODS
from data_tools.images import index
from data_tools.quality import duplicates_report as copies_report
from results.benchmarks.edits import EDITS, augmented, save_edit


def scene(seed, size=(240, 180)):
    """Smooth, coloured texture at several scales, as a photo has."""
    rng = np.random.default_rng(seed)
    layers = [
        Image.fromarray(rng.integers(30, 200, (size[1] // n, size[0] // n, 3), np.uint8)).resize(
            size
        )
        for n in (40, 20, 6)
    ]
    return Image.fromarray(np.mean(layers, axis=0).astype(np.uint8))


def groups_in(folder, *options):
    table = find_duplicates(folder, *options).table
    return sorted(sorted(group.path) for _, group in table.groupby("group"))


def test_each_edit_is_found_and_nothing_else(tmp_path):
    expected = []
    for number, edit in enumerate(EDITS):
        scene(number).save(tmp_path / f"{number}.png")
        copy = save_edit(
            scene(number), edit, tmp_path / f"{number}-{edit}", np.random.default_rng(0)
        )
        expected.append([copy.name, f"{number}.png"])
    assert groups_in(tmp_path) == expected


def test_flat_colours_and_flavours_are_not_copies(tmp_path):
    for colour, flavour in [("crimson", "Cherry"), ("navy", "Berry"), ("green", "Lime")]:
        Image.new("RGB", (99, 99), colour).save(tmp_path / f"{colour}.png")
        carton = Image.new("RGB", (240, 240), "white")
        carton.paste(scene(0, (120, 200)), (60, 20))
        draw = ImageDraw.Draw(carton)
        draw.ellipse((95, 90, 145, 140), colour)
        draw.text((120, 165), flavour, "black", ImageFont.load_default(22), "mm")
        carton.save(tmp_path / f"{flavour}.jpg")
    assert groups_in(tmp_path) == []


def test_meals_under_one_fixed_camera_are_not_copies(shared):
    assert groups_in(shared / "lunch-trays/Images/img_dir") == []


@pytest.mark.parametrize("seed", range(6))
def test_a_caption_is_seen_through_on_a_white_background(tmp_path, seed):
    pack = Image.new("RGB", (240, 240), "white")
    pack.paste(scene(seed, (160, 120)), (40, 50))
    pack.save(tmp_path / "a.png")
    save_edit(pack, "caption", tmp_path / "b", np.random.default_rng(seed))
    assert groups_in(tmp_path) == [["a.png", "b.jpg"]]


def test_the_ends_of_a_pan_are_not_joined(tmp_path):
    for step in range(10):
        scene(0, (600, 180)).crop((30 * step, 0, 30 * step + 240, 180)).save(
            tmp_path / f"{step}.png"
        )
    spans = [int(group[-1][0]) - int(group[0][0]) for group in groups_in(tmp_path)]
    assert spans
    assert max(spans) <= 4


@given(
    st.sets(
        st.tuples(st.sampled_from("abcdefgh"), st.sampled_from("abcdefgh")).filter(
            lambda p: p[0] < p[1]
        )
    )
)
def test_groups_are_disjoint_stars_within_the_sets_that_splits_use(pairs):
    groups = star_groups(dict.fromkeys(pairs, "alike"), lambda a, b: None)
    members = [member for group in groups for member in group]
    sets = dict(zip("abcdefgh", connected("abcdefgh", pairs), strict=True))
    assert len(members) == len(set(members))
    assert all(a in members or b in members for a, b in pairs)
    for centre, *others in groups:
        assert all(
            tuple(sorted((centre, other))) in pairs and sets[other] == sets[centre]
            for other in others
        )


@pytest.fixture
def scraped(tmp_path):
    root = tmp_path / "photos"
    for seed, name in enumerate(["train/a/0", "train/a/1", "train/b/2", "test/a/3", "test/b/4"]):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        scene(seed).save(root / f"{name}.png")
    scene(3).resize((120, 90)).save(root / "train/a/<i>.jpg", quality=90)
    shutil.copy(root / "train/a/1.png", root / "train/b/1.png")
    return root


def test_the_command_keeps_the_best_copy_and_sets_conflicts_aside(scraped, tmp_path, command):
    before = {path: path.read_bytes() for path in scraped.rglob("*.*")}
    assert (
        command(
            "data_tools.dedup", scraped, "--out", tmp_path / "out", "--export", tmp_path / "clean"
        )[0]
        == 0
    )
    table = pd.read_csv(tmp_path / "out/duplicates.csv").set_index("path")
    assert table.keep["test/a/3.png"] > table.keep["train/a/<i>.jpg"]
    assert list(table.index[table.spans_classes]) == ["train/a/1.png", "train/b/1.png"]
    assert "<i>" not in (tmp_path / "out/duplicates.html").read_text()
    clean = sorted(
        path.relative_to(tmp_path / "clean").as_posix() for path in tmp_path.glob("clean/*/*/*")
    )
    assert clean == ["test/b/4.png", "train/a/0.png", "train/a/3.png", "train/b/2.png"]
    assert len(list(tmp_path.glob("clean-conflicts/*/*/1.png"))) == 2
    assert command("data_tools.dedup", scraped, "--out", scraped / "out")[0] == 1
    assert before == {path: path.read_bytes() for path in scraped.rglob("*.*")}


@pytest.mark.parametrize("method", [*HASH_METHODS, "name"])
def test_the_papers_methods_find_a_plain_copy(scraped, method):
    assert any(
        {"train/a/1.png", "train/b/1.png"} <= set(group) for group in groups_in(scraped, method)
    )


def test_a_second_run_reads_only_changed_files(scraped, monkeypatch):
    groups_in(scraped)
    scene(9).save(scraped / "train/b/1.png")
    read, real = [], index._read
    monkeypatch.setattr(index, "_read", lambda path: read.append(path) or real(path))
    assert groups_in(scraped) == [["test/a/3.png", "train/a/<i>.jpg"]]
    assert read == [scraped / "train/b/1.png"]


def test_the_audit_counts_and_names_each_problem(scraped):
    Image.new("RGB", (9, 9), "red").save(scraped / "train/b/dot.png")
    (scraped / "test/a/cut.jpg").touch()
    result = audit(scraped)
    assert result.composition[["class", "total", "test"]].values.tolist() == [
        ["a", 4, 1],
        ["b", 4, 1],
        ["(all)", 8, 2],
    ]
    expected = {
        ("tiny", "train/b/dot.png"),
        ("flat", "train/b/dot.png"),
        ("unreadable", "test/a/cut.jpg"),
        ("leak", "test/a/3.png"),
    }
    assert expected <= set(zip(result.problems.problem, result.problems.name, strict=True))


def test_augmented_and_mirrored_crops_are_copies_whatever_their_names(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(8):
        scene(number).save(tmp_path / f"{number}-a.png")
        augmented(scene(number), rng).save(tmp_path / f"{number}-b.jpg", quality=90)
        save_edit(ImageOps.mirror(scene(number)), "cropped", tmp_path / f"{number}-c", rng)
    assert [[name[0] for name in group] for group in groups_in(tmp_path)] == [
        [str(number)] * 3 for number in range(8)
    ]


def film(folder, seed, frames):
    """A pan past a shelf with an object in front, which moves faster than the shelf does."""
    folder.mkdir(exist_ok=True)
    for frame in range(frames):
        shot = scene(seed, (500, 180)).crop((14 * frame, 0, 14 * frame + 240, 180))
        shot.paste(scene(seed + 100, (80, 80)), (140 - 11 * frame, 10 + 9 * frame))
        shot.save(folder / f"{seed}-{frame}.png")


def test_frames_of_a_video_are_no_copies_but_stay_on_one_side(tmp_path):
    for seed in range(8):
        film(tmp_path / "ab"[seed % 2], seed, 6)
    manifest = load_manifest(tmp_path)
    assert len({(photo.name[:3], photo.split) for photo in manifest.photos}) == 8
    assert (groups_in(tmp_path), manifest.notes) == ([], ())


def test_a_class_of_one_scene_is_split_with_a_note(tmp_path):
    for seed in range(2):
        film(tmp_path / "ab"[seed], seed, 8)
    assert "of a, b show one scene" in load_manifest(tmp_path).notes[0]


def test_an_interrupted_export_goes_on_and_spares_later_work(
    scraped, tmp_path, command, monkeypatch
):
    def stop_before_the_clean_copy(placed, target, copy=copies_report._copy):
        if target.name == "clean":
            raise KeyboardInterrupt
        copy(placed, target)

    flags = scraped, "--out", tmp_path / "out", "--export", tmp_path / "clean"
    with monkeypatch.context() as patch:
        patch.setattr(copies_report, "_copy", stop_before_the_clean_copy)
        assert command("data_tools.dedup", *flags)[0] == 130
    assert [command("data_tools.dedup", *flags)[0] for _ in range(2)] == [0, 0]
    (tmp_path / "clean-conflicts/group-2/a/1.png").rename(tmp_path / "clean/train/a/1.png")
    assert command("data_tools.dedup", *flags)[0] == 1
    assert (tmp_path / "clean/train/a/1.png").exists()
