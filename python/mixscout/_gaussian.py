"""The Gaussian mixture."""

from ._elliptical import EllipticalMixture


class GaussianMixture(EllipticalMixture):
    """A mixture of normal distributions that chooses its own size and covariance model.

    It takes the parameters of scikit-learn's ``GaussianMixture``. It also takes missing values and
    sample weights, and sets far outliers aside.

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        The number of components; ``"auto"`` chooses it by `criterion`.
    covariance_type : str or list of str, default="auto"
        ``"full"``, ``"tied"``, ``"diag"``, ``"spherical"``, or one of the 14 codes that say whether
        volume, shape and orientation are Equal, Variable or the Identity, such as ``"VVE"``. A list
        is searched. ``"auto"`` searches the eight models that ignore the columns' units, and
        ``"all"`` all 14. ``"factor"`` gives each component a few factors and a diagonal of noise.
        On more than 64 columns ``"auto"`` considers factors too, and on more than 128 it considers
        no full matrices.
    n_factors : "auto" or int, default="auto"
        The number of factors; ``"auto"`` chooses it by `criterion`. A number turns
        ``covariance_type="auto"`` into ``"factor"``, and means nothing to a type with no factors.
    max_components : int, optional
        An upper bound on the number that is chosen.
    algorithm : {"sem", "em", "cem"}, default="sem"
        Each row joins a drawn component (stochastic EM), all of them in proportion (EM), or its
        most probable one (classification EM).
    criterion : {"bic", "icl", "aic"} or None, default="bic"
        What ranks the models. None leaves the number of components to SEM's size rule alone.
    min_component_size : "auto" or float, default="auto"
        SEM removes a component that draws fewer rows. ``"auto"`` is at most 8, or
        ``(d + 1) * n ** 0.25`` with ``criterion=None``.
    polish : bool, default=True
        Finish SEM's best iterate with EM.
    equal_weights : bool, default=False
        Fix the proportions at 1/k.
    noise : bool, default=False
        Add a uniform background component, whose rows get the label -1.
    reg_covar : "auto" or float, default="auto"
        A number is added to every variance, so 0 is plain maximum likelihood. ``"auto"`` uses
        floors that follow the data's spread and rounding, and sets far outliers aside.
    tol : float, default=1e-6
        EM stops when the mean log-likelihood is estimated to be this close to its limit.
        0 makes exactly `max_iter` steps.
    max_iter : int, default=500
        The most iterations of the final run.
    n_init : int, default=1
        Multiplies the number of starts.
    init_params : str or array-like, default="auto"
        ``"auto"`` (the search's own starts), ``"uniform"`` (responsibilities of 1/k), ``"kmeans"``,
        ``"k-means++"``, ``"random"``, ``"random_from_data"``, starting labels from 0 of shape
        (n_samples,), or responsibilities of shape (n_samples, n_components).
    weights_init, means_init, precisions_init : array-like, optional
        Starting parameters, in the shapes of `weights_`, `means_` and `precisions_`. A start is
        followed, with no search; what it leaves out comes from `init_params`.
    fixed : dict, optional
        The parts of that start which are known, such as ``{"means": [0], "covariances": [0]}``.
        Keys are ``"weights"``, ``"means"`` and ``"covariances"``; a value lists components, or is
        True for all that have a start. They do not move, and count as no parameters. The start may
        then have fewer components than the fit, which searches for the rest.
    warm_start : bool, default=False
        Start from the last fit, unless `n_components` now asks for another size.
    callback : callable, optional
        Gets each iteration's record, as in `history_`. Returning true ends the fit with the best
        model so far.
    max_time : float, optional
        Seconds after which the fit returns the best model so far, with a ``ConvergenceWarning``.
    random_state : int, RandomState or Generator, optional
        The same integer gives the same bits, with any number of threads.
    n_threads : int, optional
        By default, all the cores that the process may use.
    verbose : bool or int, default=0
        Show a progress bar.
    verbose_interval : int, default=10
        The fewest iterations between updates of the bar.

    Attributes
    ----------
    n_components_ : int
    covariance_type_ : str
        The chosen model's code, or scikit-learn's name if that was asked for, or ``"factor"``.
    weights_ : ndarray of shape (n_components_,)
        The proportions. With `noise_weight_` they sum to 1.
    noise_weight_ : float
        The proportion of the noise component; 0 without one.
    means_ : ndarray of shape (n_components_, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        In scikit-learn's shapes if one of its four names was asked for, otherwise of shape
        (n_components_, n_features, n_features). With factors, and on more than 64 columns, those
        of that shape are built only when they are read.
    n_factors_ : int
    loadings_ : ndarray of shape (n_components_, n_features, n_factors_)
    noise_variances_ : ndarray of shape (n_components_, n_features)
        Only with factors. A covariance is ``L @ L.T + np.diag(noise)``, and the strongest factor
        comes first.
    labels_ : ndarray of shape (n_samples,)
        The component of each training row. Labels of more than 2**24 rows are int16.
    outliers_ : ndarray of bool of shape (n_samples,)
        The training rows that were set aside. They still get their nearest component.
    n_parameters_ : int
        The number of free parameters.
    converged_ : bool
    termination_ : {"converged", "max_iter", "max_time", "callback", "degenerate"}
        Why the fit ended. A degenerate one has a component that has collapsed, or is below
        `min_component_size`.
    n_iter_ : int
        The iterations of the final run.
    lower_bounds_ : list of float
        The mean log-likelihood at each of them.
    lower_bound_ : float
        The last of these.
    history_ : list of dict
        ``iteration``, ``stage``, ``n_components`` and ``log_likelihood`` (the mean of a row), from
        the winning start to the end. ``pandas.DataFrame`` accepts it.
    selection_ : list of dict
        The chosen model, then the runners-up that were finished on all the rows:
        ``covariance_type``, ``n_components``, ``n_parameters``, ``log_likelihood``, ``criterion``
        (as `bic` gives it), ``n_rows`` and ``delta``, the criterion less the lowest one here.
    trials_ : list of dict
        Each model that the search tried, finished or not, with the ``score`` that ranked it. On
        large data most see a subsample, so ``delta`` compares those with the same ``n_rows``.
    criterion_ : {"bic", "icl", "aic"}
        The criterion in `selection_`.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only after a fit to a data frame with named columns.

    Notes
    -----
    To set up a model by hand, assign `weights_`, `means_` and `covariances_`. The arrays cannot be
    edited in place.

    See Also
    --------
    MixtureClustering : Joins components into clusters that need not be normal.

    Examples
    --------
    >>> import numpy as np
    >>> import mixscout as ms
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(0, 1, (300, 2)), rng.normal(8, 1, (200, 2))])
    >>> model = ms.GaussianMixture(random_state=0).fit(X)
    >>> model.n_components_
    2
    >>> np.sort(model.weights_).round(2)
    array([0.4, 0.6])
    >>> model.impute([[8.0, np.nan]]).round()
    array([[8., 8.]])
    """

    _family = "gaussian"
    _matrices = "covariances_"
