"""The forms of y, and the names of new classes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import get_scorer

import mixscout as ms
from tests.estimators import CLASSIFIERS, few_labels, groups, make

X, TRUTH = groups(ms.GaussianMixture)
CODES = few_labels(TRUTH)


def spelt(first, second, blank):
    return [(first, second, blank)[code] for code in CODES]


FORMS = {
    "integers": (np.array(spelt(3, 7, -1)), [3, 7, 8]),
    "negative integers": (spelt(-5, -2, None), [-5, -2, 0]),
    "a full byte": (np.array(spelt(1, 127, -1), np.int8), [1, 127, 128]),
    "large integers": (
        pd.Series(spelt(1, 2**60 + 1, None), dtype="Int64"),
        [1, 2**60 + 1, 2**60 + 2],
    ),
    "floats": (np.array(spelt(1, 2, np.nan)), [1, 2, 3]),
    "fractions": (np.array(spelt(0.5, 1.5, np.nan)), [0.5, 1.5, 2]),
    "text and None": (spelt("a", "b", None), ["a", "b", "new-1"]),
    "text and NaN": (spelt("a", "b", np.nan), ["a", "b", "new-1"]),
    "text and -1": (spelt("a", "b", -1), ["a", "b", "new-1"]),
    "an array of text": (np.array(spelt("a", "b", -1)), ["a", "b", "new-1"]),
    "a name that is taken": (spelt("a", "new-1", None), ["a", "new-1", "new-2"]),
    "numbers and text": (spelt(1, "b", None), [1, "b", "new-1"]),
    "booleans": (spelt(False, True, None), [False, True, "new-1"]),
    "nullable text": (pd.Series(spelt("a", "b", pd.NA), dtype="string"), ["a", "b", "new-1"]),
    "categories": (pd.Categorical(spelt("a", "b", None), ["z", "b", "a"]), ["a", "b", "new-1"]),
    "polars": (pl.Series(spelt(4, 5, None)), [4, 5, 6]),
    "masked": (np.ma.masked_equal(spelt(4, 5, 9), 9), [4, 5, 6]),
}


@pytest.mark.parametrize("kind", CLASSIFIERS)
class TestEveryClassifier:
    @pytest.mark.parametrize(("y", "classes"), FORMS.values(), ids=FORMS)
    def test_forms_of_labels(self, kind, y, classes):
        model = make(kind).fit(X, y)
        assert model.classes_.tolist() == classes
        assert model.new_classes_.tolist() == classes[2:]
        expected = [classes[group] for group in TRUTH]
        assert model.transduction_.tolist() == model.predict(X).tolist() == expected
        assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == expected
        assert model.score(X, y) == 1

    def test_classes_are_sorted_as_the_scorers_assume(self, kind):
        model = make(kind).fit(X, spelt("rose", "tulip", None))
        assert model.classes_.tolist() == ["new-1", "rose", "tulip"]
        assert model.new_classes_.tolist() == ["new-1"]
        truth = np.array(["rose", "tulip", "new-1"])[TRUTH]
        assert get_scorer("neg_log_loss")(model, X, truth) > -1e-6
        assert model.predict(X).tolist() == truth.tolist()

    def test_score_weighs_the_labelled_rows(self, kind):
        model = make(kind).fit(X, CODES)
        assert model.score(X[:4], [0, 99, -1, 0], sample_weight=[1, 5, 100, 2]) == 3 / 8

    @pytest.mark.parametrize(
        ("y", "cause"),
        [
            (None, "requires y"),
            (np.full(300, -1), "no labelled row.*MixtureClustering"),
            ([None] * 300, "no labelled row"),
            (CODES[:-1], "300 rows.*299 entries.*unlabelled"),
            (np.c_[CODES, CODES], "1d"),
            (np.linspace(0, 1, 300), "continuous"),
            (spelt(0, np.inf, -1), "infinity"),
            (spelt({}, {}, None), "numbers or text"),
        ],
    )
    def test_bad_labels(self, kind, y, cause):
        with pytest.raises(ValueError, match=cause):
            make(kind).fit(X, y)


def test_decisions_are_positions_in_the_sorted_classes():
    model = ms.SequentialClassifier(consolidate=False).fit(X, spelt("rose", "tulip", None))
    assert model.classes_[model.decisions_[:2]].tolist() == ["rose", "tulip"]
