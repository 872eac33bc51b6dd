"""Linear support vector machines over hashed n-grams."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.svm import LinearSVC

PENALTY = 0.5


def feature_matrix(rows: Sequence[NDArray[np.uint32]], bits: int) -> csr_matrix:
    """Each row lists its distinct buckets, and becomes a vector of length 1."""
    sizes = np.array([len(row) for row in rows])
    values = np.repeat((sizes**-0.5).astype(np.float32), sizes)
    parts = values, np.concatenate(rows).astype(np.int32), np.append(0, sizes.cumsum())
    return csr_matrix(parts, shape=(len(rows), 2**bits))


def coarser(features: csr_matrix, bits: int) -> csr_matrix:
    """With neighbouring buckets joined, until there are 2**bits."""
    indices = features.indices >> (features.shape[1].bit_length() - 1 - bits)
    return csr_matrix((features.data, indices, features.indptr), (features.shape[0], 2**bits))


def separate(
    features: csr_matrix, positive: NDArray[Any], weights: NDArray[Any], seed: int, penalty: float = PENALTY
) -> tuple[NDArray[Any], float]:
    """The slopes and bias of the margin."""
    if positive.all() or not positive.any():
        return np.zeros(features.shape[1]), 0.0
    scale = _feature_scale(features, positive)
    scaled = csr_matrix((features.data * scale[features.indices], features.indices, features.indptr), features.shape)
    machine = LinearSVC(C=penalty, dual=True, tol=0.1, random_state=seed)
    machine.fit(scaled, positive, sample_weight=weights / weights.mean())
    return machine.coef_[0] * scale, float(machine.intercept_[0])


def _feature_scale(features: csr_matrix, positive: NDArray[Any]) -> NDArray[Any]:
    """Features that are much commoner on one side are made larger, so that the penalty holds them back less."""
    width = features.shape[1]
    a, b = (np.bincount(features[side].indices, minlength=width) + 1.0 for side in (positive, ~positive))
    scale = np.abs(np.log(a / a.sum() / (b / b.sum()))) ** 0.5
    return scale / np.sqrt(np.mean(scale[features.indices[:1_000_000]] ** 2) + 1e-12)
