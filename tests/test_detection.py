import numpy as np
import pytest

from fridgesnap_ml.classification.serving.classifier import Guess
from fridgesnap_ml.detection.detector import Candidate, Found, select
from fridgesnap_ml.detection.evaluation import TrueBox, score

UNKNOWN = Guess("milk", 0.9, False)
LEFT, RIGHT = (0, 0, 0.4, 0.4), (0.5, 0, 0.9, 0.4)


def test_an_object_is_found_once_and_a_weak_box_is_dropped():
    boxes = [(LEFT, 0.5), ((0.1, 0.1, 0.3, 0.3), 0.4), (RIGHT, 0.3), ((0, 0.6, 0.2, 0.9), 0.001)]
    found = select([Candidate("egg", 1, *each) for each in boxes], UNKNOWN)
    assert [each.box for each in found] == [LEFT, RIGHT]


def test_a_close_up_gives_its_food_once():
    pieces = [
        Candidate("egg", 1, LEFT, 0.5),
        Candidate("egg", 1, RIGHT, 0.4),
        Candidate("lime", 1, LEFT, 0.1),
    ]
    assert select(pieces, Guess("egg", 0.9)) == [Candidate("egg", 1, (0, 0, 0.9, 0.4), 0.5)]
    assert [each.label for each in select([], Guess("egg", 0.9))] == ["egg"]
    assert select([], UNKNOWN) == []


def test_scores_by_hand():
    truths = [
        [TrueBox("egg", LEFT), TrueBox("egg", RIGHT), TrueBox("milk", LEFT)],
        [TrueBox("egg", LEFT)],
    ]
    found = [
        [Found("egg", 1, LEFT, 0.9), Found("egg", 1, LEFT, 0.8), Found("lime", 1, LEFT, 0.1)],
        [Found("egg", 1, (0, 0, 0.4, 0.3), 0.7)],
    ]
    scores, table = score(truths, found)
    # Two of three pairs are found. The egg's ranks are hit, repeat, hit, of three true boxes.
    assert (scores["precision"], scores["recall"]) == pytest.approx((2 / 3, 2 / 3))
    np.testing.assert_allclose(table.box_ap50, [(1 + 2 / 3) / 3, np.nan, 0])


def test_difficult_and_crowd_boxes_are_neither_missed_nor_false():
    crowd, piece = (0, 0.5, 1, 1), (0.1, 0.6, 0.2, 0.7)
    truths = [
        [TrueBox("egg", LEFT), TrueBox("egg", RIGHT, difficult=True), TrueBox("egg", crowd, True)],
        [TrueBox("egg", LEFT, difficult=True)],
    ]
    found = [[Found("egg", 1, box, s) for box, s in ((RIGHT, 0.9), (piece, 0.8), (LEFT, 0.7))], []]
    scores = score(truths, found)[0]
    assert (scores["box_ap50"], scores["recall"], scores["precision"]) == (1, 1, 1)
