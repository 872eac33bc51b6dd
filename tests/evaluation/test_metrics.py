"""Metrics against their definitions, and class maps."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from coco.errors import UsageError
from coco.evaluation import metrics
from coco.evaluation.class_map import ClassMap

tied_scores = st.lists(st.integers(0, 6), min_size=1, max_size=25)


@given(tied_scores, tied_scores, st.sampled_from([0, 0.05, 0.2, 0.5]))
def test_ranking_metrics_match_a_count_over_all_pairs_and_thresholds(machine, human, fpr):
    positive, scores = [True] * len(machine) + [False] * len(human), machine + human
    wins = sum((m > h) + (m == h) / 2 for m in machine for h in human)
    allowed = [level for level in range(8) if sum(h >= level for h in human) / len(human) <= fpr]
    assert metrics.auroc(positive, scores) == pytest.approx(wins / len(machine) / len(human))
    assert metrics.tpr_at_fpr(positive, scores, fpr) == sum(m >= min(allowed) for m in machine) / len(machine)


@given(tied_scores, tied_scores)
def test_the_curve_is_scikit_learns(machine, human):
    positive, scores = [True] * len(machine) + [False] * len(human), machine + human
    fpr, tpr, _ = roc_curve(positive, scores, drop_intermediate=False)
    assert metrics.Ranking.of(positive, scores).curve() == (pytest.approx(fpr), pytest.approx(tpr))


def test_a_ranking_needs_both_classes():
    with pytest.raises(ValueError, match="both"):
        metrics.auroc([True, True], [0.1, 0.2])


def test_an_answer_that_is_no_true_class_is_a_miss_and_not_a_class():
    truth, answers = ["a", "a", "a", "b"], ["a", "b", "unknown", "b"]
    assert metrics.accuracy(truth, answers) == 0.5
    assert metrics.balanced_accuracy(truth, answers) == pytest.approx((1 / 3 + 1) / 2)
    assert metrics.macro_f1(truth, answers) == pytest.approx((1 / 2 + 2 / 3) / 2)


def test_299_clean_texts_are_the_fewest_that_promise_one_percent():
    assert metrics.rate_upper_bound(0, 299) < 0.01 < metrics.rate_upper_bound(0, 298)
    assert metrics.rate_upper_bound(3, 3) == 1


FAMILIES = {
    "human": "human Human",
    "gpt": "gpt-3.5-turbo gpt-4 gpt-4-turbo GPT-4o gpt4 gpt-4.1-mini gpt-5 ChatGPT o3-mini openai/gpt-4o "
    "text-davinci-003 text-curie-001 text-babbage-001",
    "claude": "claude claude-instant claude-3-opus claude-3.7-sonnet Claude_3_5_Haiku",
    "gemini": "gemini-1.0-pro gemini-2.5-flash palm-2 bard",
    "llama": "llama-2-70b llama-3-70b llama-chat meta-llama/Llama-2-7b-chat-hf Meta-Llama-3-8B-Instruct llama3.3:70b",
    "open": "gpt gpt2 gpt2-xl gpt-j-6b EleutherAI/gpt-neo-2.7B davinci llama-7b llama-13b llama-2-13b llama-3-8b "
    "bloom-7b bloomz-7b opt-2.7b falcon-7b flan-t5-xxl gemma-7b phi-2 mistral-7b qwen2-7b deepseek-7b "
    "ctrl fair grover pplm xlm xlnet",
    "deepseek": "deepseek-r1 deepseek-ai/DeepSeek-V3",
    "gemma": "gemma-2-9b gemma-3-27b",
    "qwen": "qwen2-72b qwen3-4b qwq-32b",
    "mistral": "mistral-large mixtral-8x22b",
    "grok": "grok-3",
    "other": "command-a yi-large",
}


@pytest.mark.parametrize("family", FAMILIES)
def test_families(family):
    families = ClassMap.load("families")
    assert {name: families.map(name) for name in FAMILIES[family].split()} == dict.fromkeys(
        FAMILIES[family].split(), family
    )


@pytest.mark.parametrize("name", ["my-model", "humanizer", "machine"])
def test_a_name_of_no_family_is_refused_by_name(name):
    with pytest.raises(UsageError, match=name):
        ClassMap.load("families").map(name)


def test_a_map_saved_on_windows_is_read_and_its_first_match_wins(tmp_path):
    path = tmp_path / "map.toml"
    path.write_bytes('\ufeffsmall = ["*-mini"]\r\n"gpt-4.x" = "GPT-4*"\r\nunknown = ["*"]\r\n'.encode())
    assert list(map(ClassMap.load(path).map, ["gpt-4o-mini", "gpt-4o", "other"])) == ["small", "gpt-4.x", "unknown"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "cannot read"), ("", "is empty"), ("gpt-* gpt", "not TOML"), ("gpt-3.5 = ['x']", "has a dot in quotes")],
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, content, message):
    if content is not None:
        (tmp_path / "map.toml").write_text(content)
    with pytest.raises(UsageError, match=message):
        ClassMap.load(tmp_path / "map.toml")
