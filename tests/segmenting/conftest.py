import pytest

from tests.segmenting.colours import colour_segmenter


@pytest.fixture
def by_colour():
    return colour_segmenter()
