"""Seeing annotators' vectors: their principal components, and their clusters."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

from annobert.support.arrays import Floats, Ints

_MOST_CLUSTERS = 6
_SILHOUETTE_SAMPLE = 2000


def principal_plane(vectors: Floats) -> tuple[Floats, Floats]:
    """Each vector on the first two principal components, and the share of variance on each."""
    points, explained = np.zeros((len(vectors), 2)), np.zeros(2)
    if len(vectors) > 1 and np.ptp(vectors, axis=0).any():
        count = min(2, *vectors.shape)
        pca = PCA(count, random_state=0)
        points[:, :count] = pca.fit_transform(vectors)
        explained[:count] = pca.explained_variance_ratio_
    return points, explained


def choose_clusters(vectors: Floats) -> Ints:
    """K-means, with the K that has the best silhouette. Clusters are numbered by size."""
    most = min(_MOST_CLUSTERS, len(vectors) - 1, len(np.unique(vectors.round(9), axis=0)))
    if most < 2:
        return np.zeros(len(vectors), dtype=int)
    fits = [KMeans(k, n_init=10, random_state=0).fit_predict(vectors) for k in range(2, most + 1)]

    def silhouette(clusters: Ints) -> float:
        # Every cluster's first member joins the sample, so that it always has two clusters.
        sample = np.random.default_rng(0).permutation(len(vectors))[:_SILHOUETTE_SAMPLE]
        sample = np.union1d(sample, np.unique(clusters, return_index=True)[1])
        return float(silhouette_score(vectors[sample], clusters[sample]))

    best = max(fits, key=silhouette)
    return np.argsort(np.argsort(-np.bincount(best), kind="stable"))[best]
