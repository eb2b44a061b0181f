"""How MixtureClustering and MixtureClassifier use the mixture that they are given."""

import numpy as np
import pytest

import mixscout as ms
from bench.scores import same_partition
from tests.estimators import MIXTURES, few_labels, fit, fitted, groups, training_labels

GROUPED = [ms.MixtureClustering, ms.MixtureClassifier]


@pytest.mark.parametrize("kind", GROUPED)
@pytest.mark.parametrize("family", MIXTURES)
def test_the_given_mixture_is_used_and_left_unfitted(kind, family):
    X, truth = groups(family)
    records = []
    template = family(callback=records.append, random_state=7)
    model = fit(kind(template), X)
    assert type(model.mixture_) is family
    assert model.mixture_.random_state == 7
    assert records
    assert not hasattr(template, "means_")
    assert same_partition(training_labels(model), truth)
    assert same_partition(model.mixture_.predict(X), truth)


def test_clusters_add_up_their_components():
    model, X = fitted(ms.MixtureClustering, mixture=ms.GaussianMixture(5), n_clusters=2)
    members = model.component_clusters_[:, None] == np.arange(2)
    expected = model.mixture_.predict_proba(X) @ members
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-12)
    assert model.solutions_[0]["n_clusters"] == model.n_clusters_ == 2
    assert len(model.solutions_) > 1


@pytest.mark.parametrize("kind", GROUPED)
def test_the_summary_names_the_criterion_that_ranked_the_models(kind):
    model, X = fitted(kind)
    assert "is better" not in model.summary()  # Its components have no runners-up.
    stated = fit(kind(ms.GaussianMixture(3, criterion="aic")), X)
    assert stated.mixture_.criterion_ == "aic"
    assert "lower AIC is" in stated.summary()


def test_a_class_whose_rows_weigh_nothing_is_absent():
    X, truth = groups(ms.GaussianMixture)
    y = few_labels(truth) * 5 + 4 * (few_labels(truth) < 0)
    model = ms.MixtureClassifier(random_state=0).fit(X, y, sample_weight=truth != 1)
    assert model.classes_.tolist() == [0, 1]
    assert model.new_classes_.tolist() == [1]


def test_noise_keeps_its_label_beside_text():
    X, truth = groups(ms.GaussianMixture)
    y = np.array(["a", "b", None])[few_labels(truth)]
    X[-20:] = np.random.default_rng(1).uniform(-900, 900, (20, 3))
    model = ms.MixtureClassifier(ms.GaussianMixture(noise=True), random_state=0).fit(X, y)
    assert model.predict([X[0], [-800, 800, -800]]).tolist() == ["a", -1]
