"""Cutting a text into windows."""

from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from coco.text.windows import Tokens, Window


@given(st.lists(st.integers(1, 60), min_size=1, max_size=40), st.integers(5, 50))
def test_windows_tile_a_text_and_cut_only_sentences_that_are_too_long(lengths, size):
    edges = np.cumsum([0, *lengths])
    places = np.arange(edges[-1])
    windows = Window.whole("", Tokens(places, places, places + 1), list(pairwise(edges))).split(size)
    assert np.concatenate([window.ids for window in windows]).tolist() == places.tolist()
    assert all(0 < len(window) <= size for window in windows)
    for window in windows:
        assert window.first in edges or lengths[np.searchsorted(edges, window.first) - 1] > size


def test_windows_are_of_about_equal_size():
    places = np.arange(110)
    whole = Window.whole("", Tokens(places, places, places + 1), list(pairwise(range(0, 111, 5))))
    assert [len(window) for window in whole.split(100)] == [55, 55]
