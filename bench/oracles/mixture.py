"""EM, SEM and CEM: one loop with three assignments."""

from dataclasses import dataclass, replace

import numpy as np

from bench.arrays import UNLABELLED, Floats, Labels, Mask
from bench.oracles.draws import derive, draw_classes
from bench.oracles.estimate import estimate
from bench.oracles.model import Model, log_joint, normalise


@dataclass(frozen=True)
class Run:
    """``models[t]`` is the model after t steps; ``log_likelihoods[t]`` is its mean over rows."""

    models: list[Model]
    log_likelihoods: list[float]  # One fewer: no step looked at the last model.

    @property
    def model(self) -> Model:
        return self.models[-1]


def book_size(n: int, d: int) -> float:
    """The default threshold of the size rule, in rows."""
    return float((d + 1) * n**0.25)


def _masked(joint: Floats, labels: Labels | None) -> Floats:
    """Rule out every class but its own for a labelled row."""
    if labels is None:
        return joint
    allowed = (labels[:, None] == UNLABELLED) | (labels[:, None] == np.arange(joint.shape[1]))
    return np.where(allowed, joint, -np.inf)


def _stochastic_step(
    joint: Floats, shares: Floats, weights: Floats, key: int, min_size: float, n_known: int
) -> tuple[Labels, Mask]:
    """Draw a class for each row, remove the small classes and draw their rows again."""
    drawn = draw_classes(shares, derive(key, 0), np.arange(len(shares)))
    sizes = np.bincount(drawn, weights, minlength=shares.shape[1])
    keep = (sizes >= min_size) & (sizes > 0)
    keep[:n_known] = True
    keep[sizes.argmax()] = True
    if keep.all():
        return drawn, keep
    orphans = np.flatnonzero(~keep[drawn])
    drawn = (np.cumsum(keep) - 1)[drawn]
    drawn[orphans] = draw_classes(normalise(joint[orphans][:, keep])[0], derive(key, 1), orphans)
    return drawn, keep


def fit(
    X: Floats,
    start: Model,
    n_steps: int,
    algorithm: str = "em",
    *,
    sample_weight: Floats | None = None,
    labels: Labels | None = None,
    reg_covar: float = 0.0,
    equal_weights: bool = False,
    min_size: float = 0.0,
    seed: int = 0,
) -> Run:
    """Make exactly ``n_steps`` steps. The proportions come from all rows, labelled or not.

    ``min_size`` and ``seed`` are SEM's. It draws one class for a row, whatever the row's weight.
    """
    weights = np.ones(len(X), X.dtype) if sample_weight is None else sample_weight
    n_known = 0 if labels is None else int(labels.max()) + 1
    run = Run([start], [])
    for step in range(n_steps):
        model = run.model
        joint = _masked(log_joint(X, model), labels)
        shares, log_density = normalise(joint)
        run.log_likelihoods.append(float(weights @ log_density / weights.sum()))
        if algorithm == "sem":
            key = int(derive(seed, step))
            drawn, keep = _stochastic_step(joint, shares, weights, key, min_size, n_known)
            model, shares = model.components(keep), np.eye(keep.sum(), dtype=X.dtype)[drawn]
        elif algorithm == "cem":
            shares = np.eye(joint.shape[1], dtype=X.dtype)[joint.argmax(axis=1)]
        if sample_weight is not None:
            shares = shares * weights[:, None]
        model = estimate(X, shares, model.kind, reg_covar, model)
        if equal_weights:
            model = replace(model, weights=np.full_like(model.weights, 1 / len(model.weights)))
        run.models.append(model)
    return run
