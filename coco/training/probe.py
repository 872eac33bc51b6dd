"""Where the classifier starts: at the best line between the classes, as the untrained encoder sees whole texts.

From zero, it learns on short crops, where a text's subject shows more than its writer. It then knows a few hundred
texts by heart before it has found the faint signs that add up over a text.
"""

import numpy as np
import torch
from accelerate.utils import gather_object
from tqdm import tqdm

from coco.network.batch import Batch
from coco.network.detector import LabelProducts
from coco.training.loop import Loop
from coco.training.objective import own_share

MOST_TEXTS, MOST_TOKENS = 600, 768
# Added to each variance, of about 1. There are fewer texts than dimensions, so their covariance alone is mostly noise.
SHRINKAGE = 1.0
# On these very texts the line looks surer than it is, which would leave the loop no gradient.
MOST_LOGIT_SPREAD = 2.0


def discriminant(vectors: torch.Tensor, labels: torch.Tensor, class_count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Fisher's, with all classes equally likely. [n, d], [n] -> weights [classes, d], biases [classes]"""
    members = torch.nn.functional.one_hot(labels, class_count).T.to(vectors.dtype)
    means = members @ vectors / members.sum(dim=1, keepdim=True).clamp_min(1)
    within, middle = vectors - means[labels], means.mean(dim=0)
    covariance = within.T @ within / len(vectors) + SHRINKAGE * torch.eye(vectors.shape[1])
    weights = torch.linalg.solve(covariance, (means - middle).T).T
    biases = -(weights * (means + middle)).sum(dim=1) / 2
    scale = (MOST_LOGIT_SPREAD / (vectors @ weights.T).std(dim=0).max()).clamp_max(1)
    return weights * scale, biases * scale


@torch.no_grad()
def start_from_probe(loop: Loop) -> None:
    assembly, accelerator, detector = loop.assembly, loop.accelerator, loop.detector
    width, rows = detector.encoder.text.width, []
    chosen = loop.sampler.distinct(MOST_TEXTS)[own_share(accelerator)]
    hidden = not (loop.assignment.progress and accelerator.is_main_process)
    for index in tqdm(chosen, desc="reading", unit=" texts", disable=hidden, leave=False):
        whole = loop.sampler.edited(index, np.random.default_rng([loop.settings.seed, index]))
        if len(whole):
            windows = whole.part(0, min(len(whole), MOST_TOKENS)).split(assembly.window_tokens)
            with accelerator.autocast():
                vectors = detector.encoder(Batch.of(assembly.collate(windows), accelerator.device))
            rows.append((index, vectors[:, :width].mean(dim=0).cpu()))
    indices, found = zip(*sorted(gather_object(rows), key=lambda row: row[0]), strict=True)
    standard = detector.fit_standard(torch.stack(found))
    if not isinstance(detector.classifier, LabelProducts):
        corpus = loop.assignment.corpus
        labels = torch.from_numpy(corpus.labels([corpus.train[index] for index in indices]))
        detector.classifier.weight[:, :width], detector.classifier.bias[:] = discriminant(
            standard, labels, len(corpus.classes)
        )
