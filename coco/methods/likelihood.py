"""Methods that ask a language model how expected a text is. Logistic regression turns the answer into logits."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from coco.errors import UsageError
from coco.methods.classifiers import LOGISTIC, Arrays, Classifier
from coco.methods.features import FeatureScorer, fit_classifier
from coco.network.infilling import TOP_K, Infiller
from coco.network.language import LanguageModel, Surprise
from coco.network.processor import Processor
from coco.reading.protocol import EXACT, Contributions, Method, Placement
from coco.store.folder import ENCODER, ModelFolder
from coco.store.hub import Pinned
from coco.text.windows import Tokens, Window

if TYPE_CHECKING:
    from coco.training.assignment import Assignment

GPT2, DISTILGPT2, T5 = "openai-community/gpt2", "distilbert/distilgpt2", "google-t5/t5-small"
WINDOW_TOKENS = 512
RANK_EDGES = (10, 100, 1000)


class Likelihood(FeatureScorer):
    """The first of `llms` scores the text. Fewer may be given than `default_llms` has, and at most `most_llms`."""

    default_llms: ClassVar[tuple[str, ...]] = (GPT2,)
    most_llms: ClassVar[int] = 2

    def __init__(self, classifier: Classifier, saved: dict[str, Any], arrays: Arrays, placement: Placement) -> None:
        super().__init__(classifier, saved, arrays, placement)
        # GPT-2's logits lie near -100, where bf16 has steps of 0.5. So less than fp32 is used only on request.
        self._processor = Processor(
            replace(placement, precision="fp32") if placement.precision == "auto" else placement
        )
        self._llms: list[Pinned] = saved["llms"]
        self._scorer = LanguageModel(self._llms[0], self._processor)
        self.window_tokens = min(saved["window_tokens"], self._scorer.longest_window or saved["window_tokens"])
        self._load_second(self._llms[1] if len(self._llms) > 1 else None)

    def _load_second(self, pinned: Pinned | None) -> None:
        raise NotImplementedError

    def _features(self, window: Window) -> NDArray[Any]:
        raise NotImplementedError

    def tokenise(self, text: str) -> Tokens:
        return self._scorer.tokeniser(text)

    def measure(self, windows: Iterable[Window]) -> NDArray[Any]:
        return np.array(self._processor.each(self._features, windows))


class TokenSums(Likelihood):
    """Features that are sums over the tokens of one pass, so that each token's part in the logits is exact."""

    explains = EXACT

    def _load_second(self, pinned: Pinned | None) -> None:
        self._reference = LanguageModel(pinned, self._processor) if pinned else None
        if self._reference is None:
            return
        if self._reference.tokeniser.pretrained.get_vocab() != self._scorer.tokeniser.pretrained.get_vocab():
            names = " and ".join(each.name for each in self._llms)
            raise UsageError(f"{names} have different vocabularies. Give --llm twice, with two of one family.")
        self.window_tokens = min(filter(None, (self.window_tokens, self._reference.longest_window)))

    def terms(self, surprise: Surprise) -> NDArray[Any]:  # [tokens, features]
        raise NotImplementedError

    def _terms_of(self, window: Window) -> NDArray[Any]:
        surprise = self._scorer.surprise(window.ids.tolist(), self._reference)
        # After an overflow, every token would seem to rank first.
        return np.where(np.isnan(surprise.log_chance)[:, None], np.nan, self.terms(surprise))

    def _features(self, window: Window) -> NDArray[Any]:
        return self._terms_of(window).sum(axis=0)

    def explain(self, windows: Sequence[Window], weights: NDArray[Any], steps: int) -> list[Contributions]:
        """A token counts by how far it is from the mean token of the training texts."""
        centre, slopes = self.arrays["centre"], self.arrays["slopes"] / self.arrays["spread"][:, None]
        found = zip(self._processor.each(self._terms_of, windows), weights, strict=True)
        return [Contributions((terms - centre / len(terms)) @ slopes @ own) for terms, own in found]


class Gltr(TokenSums):
    """Gehrmann et al. 2019, test 2, as shares so that the length is no clue."""

    most_llms = 1

    def terms(self, surprise: Surprise) -> NDArray[Any]:
        return np.eye(len(RANK_EDGES) + 1)[np.digitize(surprise.rank, RANK_EDGES)] / len(surprise.rank)


class FastDetectGpt(TokenSums):
    """Bao et al. 2024: the conditional probability curvature, in closed form. A second model does the sampling."""

    def terms(self, surprise: Surprise) -> NDArray[Any]:
        return (surprise.log_chance - surprise.expected)[:, None] / np.sqrt(surprise.variance.sum() + 1e-9)


class Binoculars(TokenSums):
    """Hans et al. 2024: the performer's log perplexity over its cross-perplexity with the observer, less 1."""

    default_llms = (GPT2, DISTILGPT2)

    def terms(self, surprise: Surprise) -> NDArray[Any]:
        return (surprise.log_chance - surprise.expected)[:, None] / (surprise.expected.sum() - 1e-9)


class DetectGpt(Likelihood):
    """Mitchell et al. 2023: the fall in mean log likelihood under rewording, as it is and in standard deviations."""

    default_llms = (GPT2, T5)

    def _load_second(self, pinned: Pinned | None) -> None:
        assert pinned
        # A model that names no top_k was fitted on copies drawn from all of T5's tokens.
        self._infiller = Infiller(pinned, self._processor, self.saved.get("top_k"))

    def _features(self, window: Window) -> NDArray[Any]:
        text = " ".join(window.text.split())
        if not text:
            return np.zeros(2)
        own, *others = map(self._likelihood, [text, *self._infiller.reworded(text, self.saved["perturbations"])])
        fall = own - np.mean(others)
        # Copies of a very short text can all be alike.
        return np.array([fall, fall / (np.std(others) + 0.01)])

    def _likelihood(self, text: str) -> float:
        return self._scorer.mean_log_chance(self.tokenise(text).ids[: self._scorer.longest_window].tolist())


SCORERS: dict[str, type[Likelihood]] = {
    "gltr": Gltr,
    "detectgpt": DetectGpt,
    "fast-detectgpt": FastDetectGpt,
    "binoculars": Binoculars,
}


def load(folder: ModelFolder, placement: Placement) -> Method:
    llms = [Pinned(**each).within(folder.path) for each in folder.saved["llms"]]
    return SCORERS[folder.method].load(LOGISTIC, folder, placement, llms=llms)


def fit(assignment: "Assignment", draft: Path) -> dict[str, Any]:
    settings, kind = assignment.settings, SCORERS[assignment.settings.method]
    if len(settings.llm) > kind.most_llms:
        raise UsageError(f"--method {settings.method} takes at most {kind.most_llms} --llm.")
    llms = [Pinned.of_name(name) for name in (*settings.llm, *kind.default_llms[len(settings.llm) :])]
    saved = {"llms": llms, "window_tokens": settings.max_tokens or WINDOW_TOKENS}
    saved |= {"perturbations": settings.perturbations, "top_k": TOP_K} if kind is DetectGpt else {}
    fit_classifier(kind(LOGISTIC, saved, {}, Placement(settings.device, settings.precision)), assignment, draft)
    return saved | {"llms": [asdict(each.carried(draft, f"{ENCODER}/{number}")) for number, each in enumerate(llms)]}
