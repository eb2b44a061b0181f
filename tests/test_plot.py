"""The pictures show what the model holds."""

import io
import subprocess
import sys

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError

import mixscout as ms
from tests.estimators import (
    CLASSIFIERS,
    ESTIMATORS,
    MIXTURES,
    fit,
    fitted,
    groups,
    make,
    mixed_frame,
)

plt.switch_backend("agg")
#: Each would be dropped, or would fail to parse as a formula.
AWKWARD = ["_hidden", r"$\nothing{$", "<b>&"]


@pytest.fixture
def ax():
    return Figure().subplots()


def points(ax):
    return {dots.get_label(): np.array(dots.get_offsets()) for dots in ax.collections}


def lines(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def render(ax):
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)


def share_inside(ellipse, xy):
    return np.mean(np.hypot(*ellipse.get_patch_transform().inverted().transform(xy).T) < 1)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_clusters_draws_each_row_in_its_predicted_group(kind, ax):
    model, X = fitted(kind)
    assert ms.plot.clusters(model, X, columns=(2, 0), ax=ax) is ax
    labels = model.predict(X)
    for drawn, label in zip(points(ax).values(), np.unique(labels), strict=True):
        np.testing.assert_array_equal(drawn, X[labels == label][:, [2, 0]])
    assert len(ax.patches) >= 3
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x2", "x0")


@pytest.mark.parametrize("n_columns", [2, 6])
def test_ellipses_hold_95_percent_of_their_rows(n_columns, ax):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(2, n_columns, n_columns))
    X = np.vstack([rng.normal(size=(2000, n_columns)) @ mixing[j] + 30 * j for j in (0, 1)])
    X *= np.logspace(-4, 5, n_columns)
    ms.plot.clusters(ms.GaussianMixture(2, random_state=0).fit(X), X, ax=ax)
    for ellipse, xy in zip(ax.patches, points(ax).values(), strict=True):
        assert share_inside(ellipse, xy) == pytest.approx(0.95, abs=0.015)


def test_the_projection_finds_the_groups_among_wider_and_useless_columns(ax):
    rng = np.random.default_rng(0)
    signal = rng.normal(np.repeat([0, 10], 200)) * 1e-3
    wide = rng.normal(0, 1e3, (400, 3))
    X = np.column_stack([wide, signal, wide[:, 0], np.full(400, 0.1)])
    ms.plot.clusters(ms.GaussianMixture(2, random_state=0).fit(X), X, ax=ax)
    low, high = sorted(points(ax).values(), key=lambda xy: xy[:, 0].mean())
    assert low[:, 0].max() < high[:, 0].min()
    assert low[:, 1].std() > 0.5


def test_far_groups_do_not_make_the_projection_pile_up_the_others(ax):
    centres = np.diag([60, 50, 12, 12, 12, 12])
    X = np.random.default_rng(0).normal(centres.repeat(100, axis=0))
    ms.plot.clusters(ms.GaussianMixture(means_init=centres, algorithm="em").fit(X), X, ax=ax)
    drawn = points(ax).values()
    assert pdist([xy.mean(axis=0) for xy in drawn]).min() > 5 * max(xy.std(0).max() for xy in drawn)


def test_wide_rows_show_their_groups_and_noise_shows_none():
    X = np.random.default_rng(0).normal(size=(120, 300))
    model = ms.AdaptiveKMeans(2, "weighted_euclidean")
    for shift, is_apart in ((0, False), (2, True)):
        X[::2, :100] += shift
        model.set_params(init=X[:2]).fit(X)
        drawn = points(ms.plot.clusters(model, X, ax=Figure().subplots())).values()
        low, high = sorted(drawn, key=lambda xy: xy[:, 0].mean())
        assert (low[:, 0].max() < high[:, 0].min()) == is_apart


def test_pairs_prefers_a_new_distinction_to_another_copy():
    truth = np.arange(600) % 3
    means = np.column_stack([*[20 * (truth == 0)] * 6, 6 * (truth == 1)])
    X = np.random.default_rng(0).normal(means)
    grid = ms.plot.pairs(ms.GaussianMixture(3, random_state=0).fit(X), X)
    assert grid[-1, -1].get_xlabel() == "x6"
    plt.close("all")


def test_thinning_spares_outliers_and_missing_values_are_drawn(ax):
    X = groups(ms.GaussianMixture, 9000)[0][:, :2]
    X[0], X[1:3000, 1] = 1e6, np.nan
    ms.plot.clusters(make(ms.GaussianMixture).fit(X), X, max_points=1000, ax=ax)
    np.testing.assert_array_equal(points(ax)["outlier"], [[1e6, 1e6]])
    drawn = np.vstack(list(points(ax).values()))
    assert np.isfinite(drawn).all()
    assert len(drawn) == pytest.approx(1000, abs=120)


def test_neither_a_far_row_nor_a_wide_component_sets_the_view(ax):
    X = groups(ms.GaussianMixture)[0][:, :2]
    X[0] = 1e6
    model = make(ms.GaussianMixture, n_components=3, covariance_type="full").fit(X)
    ms.plot.clusters(model, X, ax=ax)
    model.covariances_ *= [[[1]], [[1]], [[1e4]]]
    for drawn in (ax, ms.plot.clusters(model, X[1:], ax=Figure().subplots())):
        assert 0 < drawn.get_xlim()[0] < X[1:, 0].min()
        assert X[1:, 0].max() < drawn.get_xlim()[1] < 350


def test_many_groups_have_their_own_colours_and_names_and_no_ellipses(ax):
    centres = 20.0 * np.array(list(np.ndindex(6, 6)))
    X = np.random.default_rng(0).normal(centres.repeat(30, axis=0))
    ms.plot.clusters(ms.AdaptiveKMeans(36, init=centres).fit(X), X, ax=ax)
    assert len({tuple(dots.get_facecolor()[0]) for dots in ax.collections}) == 36
    assert len(ax.patches) == 0
    places = {int(text.get_text()): text.get_position() for text in ax.texts}
    np.testing.assert_allclose([places[group] for group in range(36)], centres, atol=2)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_pairs_and_profile_draw_each_predicted_group(kind, ax):
    table = pd.DataFrame(groups(kind)[0], columns=AWKWARD)
    model = fit(make(kind), table)
    by_group = table.groupby(model.predict(table))
    grid = ms.plot.pairs(model, table)
    for drawn, (_, rows) in zip(points(grid[2, 1]).values(), by_group, strict=True):
        np.testing.assert_array_equal(drawn, rows[AWKWARD[1:]])
    assert (grid[2, 1].get_xlabel(), grid[2, 0].get_ylabel()) == tuple(AWKWARD[1:])
    ms.plot.profile(model, table, ax=ax)
    expected = (by_group.mean() - table.mean()) / table.std(ddof=0)
    np.testing.assert_allclose(ax.images[0].get_array(), expected, atol=1e-9)
    if kind is ms.GaussianMixture:
        render(ax), render(grid[0, 0])
    plt.close("all")


def test_of_many_columns_those_that_separate_the_groups_are_drawn(ax):
    rng = np.random.default_rng(0)
    X = rng.normal(0, 1000, (400, 12))
    X[:, 0] = 0.1
    X[:, 3::2] = rng.normal(np.repeat([0, 10], 200)[:, None], 1, (400, 5))
    model, expected = ms.GaussianMixture(2, random_state=0).fit(X), ["x3", "x5", "x7", "x9", "x11"]
    assert [panel.get_xlabel() for panel in ms.plot.pairs(model, X)[-1]] == expected
    ms.plot.profile(model, X, max_columns=5, ax=ax)
    assert [text.get_text() for text in ax.get_xticklabels()] == expected
    assert ms.plot.pairs(model, X, columns=[1]).shape == (1, 1)
    plt.close("all")


def test_levels_are_drawn_by_name(ax):
    frame = mixed_frame()
    model = ms.LatentClassMixture(3, random_state=0).fit(frame)
    levels = ["$green", "blue", "red"]
    ms.plot.clusters(model, frame, columns=["colour", "width"], ax=ax)
    density = ms.plot.density(model, frame, "colour", ax=Figure().subplots())
    for panel in (ax, density, ms.plot.pairs(model, frame)[-1, -1]):
        assert [text.get_text() for text in panel.get_xticklabels()] == levels
    shares = frame["colour"].value_counts(normalize=True)[levels]
    np.testing.assert_allclose(lines(density)["mixture"][:, 1], shares, atol=0.01)
    heat_map = ms.plot.profile(model, frame, ax=Figure().subplots())
    assert heat_map.get_xticklabels()[-1].get_text() == "colour = red"
    projected = points(ms.plot.clusters(model, frame, ax=Figure().subplots())).values()
    assert pdist([xy.mean(axis=0) for xy in projected]).min() > 2
    plt.close("all")


@pytest.mark.parametrize("n_clusters", [1, 2, 3])
def test_the_cut_of_the_tree_crosses_one_branch_for_each_cluster(n_clusters, ax):
    X = np.random.default_rng(0).gamma(2, size=(3000, 2)) + 40 * (np.arange(3000) % 3)[:, None] ** 2
    model = make(ms.MixtureClustering).fit(X).cut(n_clusters)
    assert ms.plot.tree(model, ax=ax) is ax
    segments = [line.get_xydata() for line in ax.lines if line.get_label() != "cut"]
    assert [xy[0, 1] for xy in segments[2::3]] == model.linkage_[:, 2].tolist()
    assert len({tuple(colour) for colour in ax.collections[0].get_facecolor()}) == n_clusters
    if n_clusters > 1:
        level = lines(ax)["cut"][0, 1]
        assert sum(xy[0, 1] < level < xy[1, 1] for xy in segments) == n_clusters


def test_noise_and_a_single_column(ax):
    rng = np.random.default_rng(0)
    X = np.concatenate([rng.normal(size=300), rng.uniform(-50, 50, 60)])[:, None]
    model = ms.GaussianMixture(1, noise=True, random_state=0).fit(X)
    ms.plot.clusters(model, X, ax=ax)
    np.testing.assert_array_equal(points(ax)["noise"][:, 0], X[model.labels_ == -1, 0])
    assert legend(ms.plot.density(model, X, ax=Figure().subplots())) == ["mixture", "0", "noise"]


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_new_classes_are_marked_and_names_stay_text(kind, ax):
    X, truth = groups(kind)
    table = pd.DataFrame(X, columns=AWKWARD)
    y = [AWKWARD[group] if row < 30 and group < 2 else None for row, group in enumerate(truth)]
    model = make(kind).fit(table, y)
    ms.plot.clusters(model, table, columns=AWKWARD[1:], ax=ax)
    assert legend(ax) == [*sorted(AWKWARD[:2]), "new-1"]
    assert [ellipse.get_linestyle() for ellipse in ax.patches].count("--") == 1
    render(ax)
    render(ms.plot.density(model, table, AWKWARD[1], ax=Figure().subplots()))


@pytest.mark.parametrize("kind", MIXTURES)
def test_density_is_the_marginal_of_the_column(kind, ax):
    model, X = fitted(kind)
    assert ms.plot.density(model, X, 1, ax=ax) is ax
    curves = lines(ax)
    grid, total = curves.pop("mixture").T
    x, means = grid[:, None], model.means_[:, 1]
    if kind in (ms.GaussianMixture, ms.LatentClassMixture):
        parts = stats.norm.pdf(x, means, np.sqrt(model.covariances_[:, 1, 1]))
    elif kind is ms.StudentMixture:
        parts = stats.t.pdf(x, model.df_, means, np.sqrt(model.scales_[:, 1, 1]))
    else:
        is_poisson = kind is ms.PoissonMixture
        parts = stats.poisson.pmf(x, means) if is_poisson else stats.expon.pdf(x, scale=means)
    np.testing.assert_allclose(total, parts @ model.weights_, rtol=1e-9)
    drawn = np.transpose([curve[:, 1] for curve in curves.values()])
    np.testing.assert_allclose(drawn, parts * model.weights_, atol=1e-12)


def test_the_histogram_of_a_frequency_table(ax):
    counts, frequencies = [[0], [1], [2], [9]], [5, 3, 2, 0]
    model = ms.PoissonMixture(1).fit(counts, sample_weight=frequencies)
    ms.plot.density(model, counts, sample_weight=frequencies, ax=ax)
    heights, edges, _ = ax.patches[0].get_data()
    np.testing.assert_allclose(heights, [0.5, 0.3, 0.2])
    np.testing.assert_allclose(edges, [-0.5, 0.5, 1.5, 2.5])


@pytest.mark.parametrize("kind", MIXTURES)
def test_selection_draws_the_trials_and_marks_the_choice(kind, ax):
    model, _ = fitted(kind)
    assert ms.plot.selection(model, ax=ax) is ax
    np.testing.assert_array_equal(lines(ax)["chosen"], [[3, 0]])
    drawn = {tuple(xy) for line in ax.lines for xy in line.get_xydata()}
    assert drawn == {(trial["n_components"], trial["delta"]) for trial in model.trials_}


def test_trace_draws_the_likelihood_and_the_size(ax):
    model, _ = fitted(ms.GaussianMixture, criterion=None)
    assert ms.plot.trace(model, ax=ax) is ax
    drawn = dict(np.vstack([line.get_xydata() for line in ax.lines]))
    assert list(drawn.values()) == [step["log_likelihood"] for step in model.history_]
    sizes = lines(ax.figure.axes[1])["components"][:, 1]
    assert list(sizes) == [step["n_components"] for step in model.history_]


def test_without_axes_there_is_a_new_figure():
    model, X = fitted(ms.GaussianMixture)
    figures = {ms.plot.clusters(model, X).figure, ms.plot.trace(model).figure}
    assert len(figures) == 2
    plt.close("all")


def test_bad_arguments_are_named(ax):
    model, X = fitted(ms.GaussianMixture)
    with pytest.raises(NotFittedError):
        ms.plot.clusters(ms.GaussianMixture(), X, ax=ax)
    for words, call in {
        "not KMeans": lambda: ms.plot.clusters(KMeans(2).fit(X), X, ax=ax),
        "AdaptiveKMeans": lambda: ms.plot.metric(model, ax=ax),
        "features": lambda: ms.plot.clusters(model, X[:, :2], ax=ax),
        "two different": lambda: ms.plot.clusters(model, X, columns=(1, 1), ax=ax),
        "max_points": lambda: ms.plot.clusters(model, X, max_points=0, ax=ax),
        "max_columns": lambda: ms.plot.profile(model, X, max_columns=0, ax=ax),
        "1 to 12": lambda: ms.plot.pairs(model, X, columns=[]),
        "column": lambda: ms.plot.density(model, X, "mass", ax=ax),
        "negative": lambda: ms.plot.density(model, X, sample_weight=-X[:, 0], ax=ax),
        "in memory": lambda: ms.plot.density(model, da.from_array(X), ax=ax),
        "no record": lambda: ms.plot.trace(model.marginal(0), ax=ax),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()


def test_matplotlib_is_needed_only_for_pictures():
    script = (
        "import sys; sys.modules['matplotlib'] = None; import mixscout; print(1); mixscout.plot"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "1\n"
    assert "'plot' extra" in result.stderr


@pytest.mark.parametrize("per_cluster", [False, True])
@pytest.mark.parametrize("name", ["mahalanobis", "weighted_euclidean", "weighted_cityblock"])
def test_metric_draws_the_weights_or_the_matrix(name, per_cluster, ax):
    table = pd.DataFrame(groups(ms.AdaptiveKMeans)[0], columns=AWKWARD)
    model = make(ms.AdaptiveKMeans, metric=name, per_cluster=per_cluster).fit(table)
    assert ms.plot.metric(model, cluster=2, ax=ax) is ax
    own = model.metric_[2] if per_cluster else model.metric_
    if name == "mahalanobis":
        scales = np.sqrt(np.outer(own.diagonal(), own.diagonal()))
        np.testing.assert_allclose(ax.images[0].get_array(), own / scales)
    else:
        np.testing.assert_allclose([bar.get_x() + bar.get_width() for bar in ax.patches], own)
    render(ax)
    if per_cluster:
        assert len(ms.plot.metric(model, ax=Figure().subplots()).patches) == 9


def test_trace_of_kmeans_is_its_inertia(ax):
    model, _ = fitted(ms.AdaptiveKMeans)
    np.testing.assert_array_equal(ms.plot.trace(model, ax=ax).lines[0].get_ydata(), model.history_)
