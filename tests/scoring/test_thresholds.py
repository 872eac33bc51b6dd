"""Thresholds over length, and the error budget of passages."""

import numpy as np
import pytest

from coco.scoring.calibration import BANDS, Calibration, allowed_above
from coco.scoring.passages import find_passages, peak_of
from coco.scoring.scaling import log_odds
from coco.text.windows import Tokens, Window

CENTRES = [38, 72, 140, 300]


@pytest.fixture(scope="module")
def calibration():
    random = np.random.default_rng(0)
    scores = [np.sort(1 / (1 + np.exp(-random.normal(mean, 1, 2000)))).tolist() for mean in (0, -1, 1, -2)]
    peaks = [(1 / (1 + np.exp(-random.gumbel(0, 0.5, 2000)))).tolist() for _ in scores]
    return Calibration(0.01, 1.5, list(BANDS), scores, CENTRES, peaks)


def test_one_word_more_hardly_moves_a_threshold_or_a_p_value(calibration):
    by_band = calibration.thresholds(0.01)
    thresholds = [log_odds(calibration.at_length(by_band, words)) for words in range(25, 600)]
    assert np.abs(np.diff(thresholds)).max() < 0.05 and np.ptp(thresholds) > 2
    assert [calibration.at_length(by_band, words) for words in CENTRES] == pytest.approx(by_band)
    assert np.abs(np.diff([calibration.p_value(0.6, words) for words in range(25, 600)])).max() < 0.02


@pytest.mark.parametrize("words", [30, 55, 100, 199, 200, 5000])
def test_a_flagged_text_has_a_p_value_under_the_rate(calibration, words):
    assert 0.002 < calibration.p_value(calibration.at_length(calibration.thresholds(0.01), words), words) < 0.007


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_flagged_texts_and_flagged_passages_share_one_budget(calibration, rate):
    bands = calibration.scores, calibration.peaks, calibration.thresholds(rate), calibration.passage_thresholds(rate)
    for scores, peaks, for_texts, for_passages in zip(*bands, strict=True):
        by_score = np.array(scores) >= for_texts
        assert by_score.sum() < (by_score | (np.array(peaks) >= for_passages)).sum() <= allowed_above(2000, rate)


def test_a_text_of_twenty_ordinary_ones_stays_within_the_budget(calibration):
    peaks = np.random.default_rng(1).gumbel(0, 0.5, (20_000, 20)).max(axis=1)
    ordinary = calibration.passage_thresholds(0.01)[-1]
    assert np.mean(peaks >= log_odds(ordinary)) > 0.02
    assert np.mean(peaks >= log_odds(calibration.allow_for_length(ordinary, 20 * CENTRES[-1]))) < 0.01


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
