import pytest

import fridgesnap_ml as api
from data_tools.support.errors import InputError
from fridgesnap_ml import vocabulary
from fridgesnap_ml.core.class_names import read_classes


@pytest.mark.parametrize(
    "text",
    [
        "crème\naubergine: eggplant; long, purple\n",
        '# mine\r\n crème \r\n\r\naubergine\teggplant\t"long, purple"\r\nAubergine',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_list_of_classes_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_classes(tmp_path / "a.txt") == {
        "crème": [],
        "aubergine": ["eggplant", "long, purple"],
    }


@pytest.mark.parametrize(
    ("classes", "recipe", "message"),
    [(["milk", "Milk"], "best", "only one class"), ([": x"], "best", "without a readable name"),
     (["a", "b"], "mobile", "only the best recipe"), (None, "best", "give photos")],
)  # fmt: skip
def test_what_names_cannot_do_is_refused_at_once(tmp_path, classes, recipe, message):
    with pytest.raises(InputError, match=message):
        api.train(None, tmp_path / "run", recipe, classes=classes)
    assert not (tmp_path / "run").exists()


def test_each_name_in_the_list_of_foods_means_one_food():
    foods = vocabulary.foods()
    assert len(foods) > 300
    for food in foods.values():
        names = {food.name, *food.other_names} - {"pepper"}
        assert {vocabulary.find(name) for name in names} == {food.name}
    assert vocabulary.with_kinds("cheddar") == ["cheddar", "cheese"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "name\nmilk: a white drink\ncheese"),
        ("a.txt", "Dairy:\n- milk\uff1aa white drink\n* **cheese**"),
        ("a.txt", "1. milk: a white drink\n2) cheese"),
        ("a.txt", "0 milk: a white drink\n1 cheese"),
        ("a.csv", "id,Class name,price,description\n1,milk,2,a white drink\n2,cheese,3,"),
        ("a.csv", "sep=;\nmilk;a white drink\ncheese;"),
    ],
)
def test_headers_columns_and_markup_are_not_classes(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    assert read_classes(tmp_path / name) == {"milk": ["a white drink"], "cheese": []}


def test_a_yolo_yaml_gives_its_names(tmp_path):
    (tmp_path / "data.yaml").write_text("train: images\nnc: 2\nnames:\n  0: milk\n  1: no")
    assert list(read_classes(tmp_path / "data.yaml")) == ["milk", "no"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"milk, cheese, eggs\nleek", "one class or several"),
        (rb"{\rtf1\ansi milk}", "not plain text"),
        ("香蕉\n牛奶".encode("gbk"), "not UTF-8"),
        ("молоко\nсыр".encode("cp1251"), "not UTF-8"),  # noqa: RUF001
    ],
)
def test_a_list_that_could_be_misread_is_refused(tmp_path, content, message):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_classes(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Category,Food\nDairy,milk\nSoups,soup 2:1"),
        ("a.csv", "Category;Item;Quantity\nDairy;milk;2\nDairy;soup 2:1;1"),
        ("a.csv", "Gericht,Preis\nmilk,1.50\nsoup 2:1,3"),
        ("a.txt", "Dish,Price\nmilk,4\nsoup 2:1,3"),
        ("a.txt", "milk,4\nsoup 2:1,3"),
        ("a.md", "| Category | Food |\n|---|---|\n| Dairy | milk |\n| Soups | soup 2:1 |"),
        ("a.txt", "Dairy:\nmilk\n\nSoups:\nsoup 2:1"),
        ("a.txt", "Dairy\n-----\nmilk\nSoups\n-----\nsoup 2:1"),
    ],
)
def test_categories_and_headings_are_not_classes(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_classes(tmp_path / name) == {"milk": [], "soup 2:1": []}


@pytest.mark.parametrize(
    "text",
    [
        "Category,Lebensmittel\nDairy,milk\nFruit,apple",
        "Class,Food\nDairy,milk\nFruit,apple",
        "Dairy,milk\nDairy,cheese\nFruit,apple",
    ],
)
def test_a_table_whose_names_could_be_in_two_columns_asks_which(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match="which column"):
        read_classes(tmp_path / "a.csv")


def test_numbered_folders_do_not_become_classes_beside_the_names(draw_classes, tmp_path):
    data = draw_classes(tmp_path / "data", {"0": 2, "1": 2})
    with pytest.raises(InputError, match="'0: tomato'"):
        api.train(data, tmp_path / "run", classes=["tomato", "cucumber"])
