"""Partial labels on three suites of public sets, beside recorded peers."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import f1_score

import mixscout as ms
from bench.arrays import UNLABELLED, Floats, Labels
from bench.figures import Figure
from bench.settings import Settings
from bench.suites.corpus import SEEDS, peers_of, sets_of

GOALS = {"cells": 7.5, "tables": 17.5, "textbook": 11}


def _label_draws(X: Floats, y: Labels, seed: int) -> Iterator[tuple[Floats, Labels, Labels, int]]:
    """Rows, truth, labels and the hidden class: first none, then each of up to three."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.flatnonzero(y != UNLABELLED))[:10_000]
    X, y, labels = X[rows], y[rows], np.full(len(rows), UNLABELLED)
    for c in np.unique(y):
        members = np.flatnonzero(y == c)
        labels[members[: min(20, -(-len(members) // 4))]] = c
    yield X, y, labels, UNLABELLED
    large = [c for c in np.unique(y) if np.sum(y == c) >= 30]
    for hidden in rng.permutation(large)[: min(3, len(large) - 1)]:
        yield X, y, np.where(labels == hidden, UNLABELLED, labels), hidden


def _classify(X: Floats, y: Labels, seed: int) -> Iterator[dict[str, float]]:
    for rows, truth, labels, hidden in _label_draws(X, y, seed):
        start = time.process_time()
        model = ms.MixtureClassifier(random_state=seed, n_threads=1).fit(rows, labels)
        yield {"seconds": time.process_time() - start}
        new, free = np.isin(model.transduction_, model.new_classes_), labels == UNLABELLED
        if hidden == UNLABELLED:
            error = np.mean(model.transduction_[free] != truth[free])
            stated = 1 - model.predict_proba(rows[free]).max(axis=1).mean()
            yield {"error": error, "gap": abs(stated - error), "alarm": float(new.mean() >= 0.01)}
        else:  # The new classes together have an F1 of a half.
            wanted = truth == hidden
            yield {"found": float(4 * np.sum(new & wanted) >= new.sum() + wanted.sum())}


def labels(settings: Settings) -> Iterator[Figure]:
    """MixtureClassifier on the corpus, with up to 20 labels a class."""
    peers = peers_of(settings, "labels")
    runs = pd.DataFrame(
        {"set": name} | row
        for name, X, y in sets_of(settings, peers)
        for seed in SEEDS
        for row in _classify(X, y, seed)
    )
    ours = 100 * runs.drop(columns="seconds").groupby("set").mean()
    theirs = 100 * peers.pivot(index="set", columns="method", values="error")
    print(ours.join(theirs).round(1).to_string())
    for suite, names in peers.groupby("suite")["set"].unique().items():
        best = theirs.loc[names].mean()
        note = f"best peer {best.idxmin()} {best.min():.1f}%"
        error = ours.loc[names, "error"].mean()
        yield Figure("Mean error", suite, error, "%", at_most=GOALS[suite], note=note)
    means, excess = ours.mean(), ours["error"] - theirs["lda"]
    yield Figure("False alarms", "all sets", means["alarm"], "%", at_most=10)
    yield Figure("Hidden classes found", "all sets", means["found"], "%", at_least=65)
    yield Figure("Error above LDA's", f"at worst ({excess.idxmax()})", excess.max(), "%", at_most=3)
    yield Figure("Stated against real error", "mean gap", means["gap"], "%", at_most=4)
    yield Figure("Time of a fit", "the longest", runs["seconds"].max(), " s", at_most=2)


def _flagged(X: Floats, y: Labels) -> Iterator[dict[str, float]]:
    """A third of the unlabelled rows are kept out of the fit, and so is the hidden class."""
    for rows, truth, labels, hidden in _label_draws(X, y, seed=0):
        is_new = (np.arange(len(rows)) % 3 == 0) & (labels == UNLABELLED)
        is_unseen = truth == hidden
        fitted = ~is_new & ~is_unseen
        model = ms.MixtureClassifier(random_state=0).fit(rows[fitted], labels[fitted])
        is_flagged = model.tail_probability(rows) < 0.01
        if hidden == UNLABELLED:
            yield {"known": is_flagged[is_new].mean()}
            guesses = LinearDiscriminantAnalysis().fit(rows, truth).predict(rows)
        elif f1_score(is_unseen, guesses == hidden) > 0.98:
            yield {"unseen": is_flagged[is_unseen].mean()}


def tails(settings: Settings) -> Iterator[Figure]:
    """The rows with tail_probability under 0.01. A class is separate if LDA's F1 is above 0.98."""
    runs = pd.DataFrame(
        {"set": name} | row
        for name, X, y in sets_of(settings, peers_of(settings, "labels"))
        for row in _flagged(X, y)
    )
    ours = 100 * runs.groupby("set").mean()
    print(ours.round(1).to_string())
    yield Figure("Rows flagged", "new rows of known classes", ours["known"].mean(), "%", at_most=3)
    yield Figure("Rows flagged", "a separate unseen class", ours["unseen"].mean(), "%", at_least=90)
