"""Thresholds over length, and the error budget of passages."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.special import expit

from coco.scoring.calibration import BANDS, Calibration
from coco.scoring.passages import find_passages, peak_of
from coco.scoring.scaling import log_odds
from coco.text.windows import Tokens, Window

LENGTHS = (*BANDS, 450)


def sample(seed, count):
    """For each band: scores that fall with length, lengths, and peaks."""
    random = np.random.default_rng(seed)
    for low, high in pairwise(LENGTHS):
        words = random.integers(low, high, count)
        scores = expit(random.normal(6 - 1.5 * np.log(words), 1))
        order = scores.argsort()
        yield scores[order].tolist(), words[order].tolist(), expit(random.gumbel(0, 0.5, count)).tolist()


@pytest.fixture(scope="module")
def calibration():
    return Calibration(0.01, 1.5, list(BANDS), *map(list, zip(*sample(0, 2000), strict=True)))


def test_one_word_more_hardly_moves_a_threshold_or_a_p_value(calibration):
    thresholds = [log_odds(calibration.for_texts(0.01)(words)) for words in range(25, 600)]
    assert np.abs(np.diff(thresholds)).max() < 0.06 and np.ptp(thresholds) > 2
    assert np.abs(np.diff([calibration.p_value(0.6, words) for words in range(25, 600)])).max() < 0.03


@pytest.mark.parametrize("words", [30, 55, 100, 199, 200, 5000])
def test_a_flagged_text_has_a_p_value_under_the_rate(calibration, words):
    assert 0.001 < calibration.p_value(calibration.for_texts(0.01)(words), words) < 0.01


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_fresh_texts_and_their_passages_stay_within_one_budget(calibration, rate):
    for_texts, for_passages = calibration.for_texts(rate), calibration.for_passages(rate)
    texts = [text for band in sample(1, 10_000) for text in zip(*band, strict=True)]
    by_score = np.array([score >= for_texts(words) for score, words, _ in texts])
    by_passage = np.array([peak >= for_passages(words) for _, words, peak in texts])
    assert rate / 4 < by_score.mean() < rate / 1.5
    assert by_passage.any() and (by_score | by_passage).reshape(len(BANDS), -1).mean(axis=1).max() < rate


def test_a_text_of_twenty_ordinary_ones_stays_within_the_budget(calibration):
    peaks, threshold = np.random.default_rng(1).gumbel(0, 0.5, (20_000, 20)).max(axis=1), calibration.for_passages(0.01)
    allowing, ignoring = (np.mean(peaks >= log_odds(threshold(words))) for words in (20 * 325, 325))
    assert allowing < min(0.01, ignoring / 10)


def test_passages_are_whole_sentences_and_one_odd_sentence_makes_none():
    places = np.arange(400)
    whole = Window.whole("", Tokens(places, places, places + 1), [(start, start + 20) for start in places[::20]])
    logits = np.full(400, -3.0)
    logits[40:60] = 1.5
    assert peak_of(find_passages(whole, logits)) == 0
    logits[203:305] = 4
    found = find_passages(whole, logits)
    assert [(each.window.first, each.is_suspect) for each in found] == [(0, False), (200, True), (300, False)]
    assert peak_of(found) == found[1].score > 0.8
