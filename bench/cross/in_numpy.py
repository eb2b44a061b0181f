"""The oracles behind the estimators' method names, so that one loop can time every contender."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench.arrays import Floats, Labels
from bench.oracles import kmeans, mixture, model, sequential


@dataclass
class Mixture:
    start: model.Model
    n_steps: int
    algorithm: str
    fitted: model.Model = field(init=False)

    def fit(self, X: Any, y: Labels | None = None) -> None:
        self.fitted = mixture.fit(
            np.asarray(X), self.start, self.n_steps, self.algorithm, labels=y
        ).model

    def partial_fit(self, X: Any) -> None:
        """One EM step: the least that an online update can cost."""
        self.fitted = mixture.fit(np.asarray(X), self.fitted, 1).model

    def predict(self, X: Any) -> Labels:
        return model.predict(np.asarray(X), self.fitted)

    def predict_proba(self, X: Any) -> Floats:
        return model.predict_proba(np.asarray(X), self.fitted)

    def score_samples(self, X: Any) -> Floats:
        return model.score_samples(np.asarray(X), self.fitted)

    def impute(self, X: Any) -> Floats:
        return model.impute(np.asarray(X), self.fitted)

    def sample(self, n: int) -> Floats:
        return model.sample(self.fitted, n, np.random.default_rng(0))


@dataclass
class KMeans:
    centres: Floats
    n_steps: int
    metric: str
    per_cluster: bool
    fitted: kmeans.Clusters = field(init=False)

    def fit(self, X: Any, _y: None = None) -> None:
        self.fitted = kmeans.fit(
            np.asarray(X), self.centres, self.n_steps, self.metric, self.per_cluster
        ).clusters

    def predict(self, X: Any) -> Labels:
        return kmeans.predict(np.asarray(X), self.fitted)

    def transform(self, X: Any) -> Floats:
        return kmeans.transform(np.asarray(X), self.fitted)


class Sequential:
    def fit(self, X: Any, y: Labels) -> None:
        self.fitted = sequential.fit(np.asarray(X, np.float64), y).classes

    def predict(self, X: Any) -> Labels:
        return sequential.predict(np.asarray(X), self.fitted)

    def predict_proba(self, X: Any) -> Floats:
        return model.normalise(-0.5 * self.fitted.dof * self.fitted.distances(np.asarray(X)))[0]
