import shutil
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import expect

import fridgesnap_ml as api
from data_tools.datasets.corrections import Corrections, Decision
from data_tools.datasets.manifest import load_manifest
from data_tools.formats.listing import Photo
from fridgesnap_ml.classification.review.server import create_app
from fridgesnap_ml.classification.review.session import Review


@pytest.fixture
def spoilt(tiny, draw_classes, tmp_path):
    """A run on photos of which six lie in the wrong class's folder."""
    data = draw_classes(tmp_path / "data", {"a": 20, "b": 20, "<c>": 20}, close_up=True)
    for number in range(6):
        (data / f"a/{number}.png").rename(data / f"b/wrong{number}.png")
    return data, api.train(data, tmp_path / "first", backbones="tiny", size=48)


def test_from_review_to_a_better_model(spoilt, serve, page, tmp_path):
    (data, first), review = spoilt, Review(spoilt[1])
    before = sorted(data.rglob("*"))
    assert "wrong" in review.items[0].photo.name
    # The tiny model also suspects a few right labels, which the page below leaves out.
    review.items = [item for item in review.items if "wrong" in item.photo.name]
    assert len(review.items) == 6
    page.goto(serve(create_app(review, "train")))
    expect(page.locator("article").first).to_be_focused()
    for key in "durrrrr":
        page.keyboard.press(key)
        page.wait_for_timeout(150)
    last = page.locator("article").nth(5)
    last.get_by_label("Another class").press_sequentially("dark")  # no class, and no shortcut keys
    page.keyboard.press("Enter")
    page.locator("article").first.get_by_role("button", name="Relabel").click()
    expect(page.get_by_role("alert")).to_contain_text("There is no class 'dark'")
    last.get_by_label("Another class").fill("<C>")
    page.keyboard.press("Enter")
    expect(last).to_contain_text("Now <c>")
    last.get_by_role("button", name="Keep").click()
    page.keyboard.press("u")
    expect(last).to_contain_text("Now <c>")
    last.get_by_role("button", name="Drop").dblclick()
    page.get_by_label("Merge").select_option("<c>")
    page.get_by_label("into").select_option("b")
    page.get_by_role("button", name="Merge", exact=True).click()
    page.get_by_role("button", name="Undo <c> into b").click()
    expect(page.locator("#merges button")).to_have_count(0)
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("6 of")
    assert [d.action for d in Review(first).decisions] == ["relabel"] * 5 + ["drop"]

    second = api.train(
        data, tmp_path / "second", backbones="tiny", size=48, corrections=review.path
    )
    labels = second.table("split").set_index("path").label
    assert labels[labels.index.str.contains("wrong")].tolist() == ["a"] * 5
    assert "5 photos relabelled, 1 dropped" in second.report_path.read_text()
    assert sorted(data.rglob("*")) == before

    result = api.compare(first.folder, second.folder, tmp_path / "comparison")
    tested = [set(run.table("split").query("split == 'test'").path) for run in (first, second)]
    assert set(result.photos.path) <= tested[0] & tested[1]
    assert result.scores["gain"] == pytest.approx(
        (result.scores["won"] - result.scores["lost"]) / len(result.photos)
    )
    assert result.scores["second_accuracy"] == (result.photos.second == result.photos.label).mean()


def test_merges_and_tabs_change_only_what_was_chosen(trained, tmp_path):
    run = api.Run(shutil.copytree(trained.folder, tmp_path / "run"))
    review, (a, b, c) = Review(run), run.data.classes
    review.merge(a, b)
    review.merge(c, a)
    assert Corrections.read(review.path).merged(c) == b
    review.merge(a, "")
    assert [(d.label, d.new_label) for d in review.decisions] == [(c, a)]
    form = {"review": Review(trained).token, "action": "undo"}
    assert create_app(review, "").test_client().post("/decisions", data=form).status_code == 400


def test_identical_files_in_two_classes_keep_their_own_decisions(tmp_path):
    photos = [Photo(tmp_path, f"{label}/x", label, "train", "f" * 64) for label in "ab"]
    moved = Decision("relabel", "a", "b", "a/x", "train", "f" * 64)
    dropped = Decision("drop", "b", "", "b/x", "train", "f" * 64)
    after = Corrections((moved, dropped)).applied_to(photos)
    assert [(photo.name, photo.label) for photo in after] == [("a/x", "b")]


def test_an_audits_findings_can_be_settled(tiny, photos, tmp_path, command):
    data = shutil.copytree(photos, tmp_path / "data")
    for number in range(4):
        with Image.open(data / f"NA/{number}.png") as photo:
            photo.point(lambda level: level // 6).save(data / f"NA/{number}.png")
    Image.open(data / "NA/9.png").save(data / "NA/copy.jpg", quality=60)
    command("data_tools.audit", data, "--quick", "--out", tmp_path / "audit")
    assert "the original" in (tmp_path / "audit/audit.html").read_text()
    run = api.train(data, tmp_path / "run", backbones="tiny", size=48)
    items = Review(run, audit=tmp_path / "audit").items
    dark = {item.photo.name for item in items if "dark" in item.note}
    trained_on = set(run.table("split").query("split != 'test'").path)
    assert dark == {f"NA/{number}.png" for number in range(4)} & trained_on != set()


def test_merges_chain_in_any_spelling_and_decisions_that_match_nothing_are_named(tmp_path):
    photos = [Photo(tmp_path, n, n, "train", n * 64) for n in "abcd"]
    decisions = (
        Decision("merge", "a", "B"), Decision("relabel", "d", "A", "d", "train", "d" * 64),
        Decision("merge", "b", "=c"), Decision("drop", "c", "", "gone.jpg", "train", "e" * 64),
    )  # fmt: skip
    Corrections(decisions).write(tmp_path / "c.csv")
    corrections = Corrections.read(tmp_path / "c.csv").spelt_like("abcd")
    after = corrections.applied_to(photos)
    assert [p.label for p in after] == ["=c", "=c", "c", "=c"]
    assert corrections.notes(photos, after) == [
        "Corrections: 1 photo relabelled, 0 dropped, and 2 classes merged.",
        "No photo or class in this data matches 1 correction: gone.jpg.",
    ]


def test_a_merged_class_does_not_come_back_through_the_list_of_names(photos):
    merge = Corrections((Decision("merge", "NA", "=1+1"),))
    manifest = load_manifest(photos, corrections=merge, named=["na", "=1+1", "leek"])
    assert manifest.classes == ["=1+1", "leek", "<b>$x^$"]


def test_only_blind_decisions_change_the_test_score(spoilt, tmp_path):
    table, data = spoilt[1].table("split")[["path", "label", "split"]], spoilt[0] / "list.csv"
    table.loc[table.query("split == 'test' and label == 'a'").index[0], "label"] = "<c>"
    table.to_csv(data, index=False)
    first = api.train(data, tmp_path / "listed", backbones="tiny", size=48)
    blind = Review(first, blind=True)
    assert {item.photo.path for item in blind.items} == set(first.photos("test"))
    assert not any(item.predicted for item in blind.items)
    assert all(item.photo.split != "test" for item in Review(first).items)

    mistakes = set(first.table("predictions").query("label != predicted").path)
    assert mistakes
    for item in blind.items:
        if item.photo.name in mistakes:
            blind.decide(item.key, "drop")
    prompted = tuple(replace(decision, blind="") for decision in blind.decisions)
    Corrections(prompted).write(tmp_path / "prompted.csv")
    fair, withheld = (
        api.train(data, tmp_path / name, backbones="tiny", size=48, corrections=path)
        for name, path in (("fair", blind.path), ("withheld", tmp_path / "prompted.csv"))
    )
    before, row = first.table("trials").iloc[0], withheld.table("trials").iloc[0]
    assert fair.table("trials").test_accuracy[0] == 1
    assert (row.test_accuracy, row.test_accuracy_if_corrected) == (before.test_accuracy, 1)
    comparison = api.compare(first.folder, withheld.folder)
    assert "The second is the same" in comparison.verdict
    assert f"Not counted: {len(mistakes)} correction" in comparison.notes[0]
