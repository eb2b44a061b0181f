// Fitting a mixture: options in, a summary out.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "mixscout/data.hpp"
#include "mixscout/mixture.hpp"
#include "mixscout/predictor.hpp"

namespace mixscout {

enum class Algorithm : std::uint8_t { sem, em, cem };

/// Lower is better. `none` leaves the number of components to SEM's size rule alone.
enum class Criterion : std::uint8_t { bic, icl, aic, none };

enum class Seeding : std::uint8_t {
  automatic,         ///< The search's own starts.
  uniform,           ///< A draw from responsibilities of 1/k, as in the book.
  kmeans,            ///< k-means on standardised columns.
  kmeans_plus_plus,  ///< The nearest of k well spread rows.
  random,            ///< Random responsibilities.
  random_from_data,  ///< The nearest of k random rows.
  given,             ///< Samples::start_labels or start_responsibilities. Needs n_components.
};

/// Starting parameters. Those left empty come from the seeding.
struct Start {
  Vector weights;
  Matrix means;
  std::vector<Matrix> precisions;  ///< k matrices, each d x d or a diagonal as d x 1.
  /// An earlier fit of the same family, to continue from in place of all the above.
  std::optional<Mixture> mixture;
  /// That fit's last lower bound. EM then resumes with no further SEM, and one step can converge.
  std::optional<double> lower_bound;

  /// 0 if all are empty.
  [[nodiscard]] Index n_components() const {
    if (mixture) return mixture->n_components();
    return std::max<Index>({weights.size(), means.rows(), std::ssize(precisions)});
  }
};

/// The components whose parts of the start stay as they are, and count as no parameters.
///
/// If any do, the start may have fewer components than the fit, and its weights may sum to less
/// than 1. They come first, and the rest are searched for. With no n_components that is assumed,
/// unless the starting weights sum to 1.
struct Fixed {
  std::vector<Index> weights, means, covariances;

  [[nodiscard]] bool empty() const { return weights.empty() && !holds_columns(); }
  [[nodiscard]] bool holds_columns() const { return !means.empty() || !covariances.empty(); }
};

struct MixtureOptions {
  Family family = Family::gaussian;
  std::optional<Index> n_components;  ///< Empty: the fit chooses it.
  std::optional<Index> max_components;
  /// The models to choose from. Empty: CovarianceModel::unit_free(), or the model that fits the
  /// shape of start.precisions.
  std::vector<CovarianceModel> covariance_models;
  Algorithm algorithm = Algorithm::sem;
  Criterion criterion = Criterion::bic;
  /// In rows. Empty: at most 8, or (d + 1) n^(1/4) with Criterion::none.
  std::optional<double> min_component_size;
  bool polish = true;  ///< Finish SEM's best iterate with EM.
  bool equal_weights = false;
  bool noise = false;
  /// Added to every variance. Empty: floors that follow the data, and far outliers are set aside.
  std::optional<double> reg_covar;
  /// EM stops when the mean log-likelihood is estimated to be this close to its limit.
  /// 0 makes exactly max_iter plain steps.
  double tol = 1e-6;
  Index max_iter = 500;
  Index n_init = 1;  ///< Multiplies the number of starts.
  Seeding seeding = Seeding::automatic;
  Start start;  ///< A start is followed, with no search.
  std::uint64_t seed = 0;
  Tails tails;                  ///< For Family::student.
  std::vector<Column> columns;  ///< For Family::categorical and Family::mixed: one per column.
  Fixed fixed = {};
};

/// One model that was tried.
struct Trial {
  Index n_components = 0;
  CovarianceModel model;
  Index n_parameters = 0;
  double log_likelihood = 0;
  double criterion = 0;
  double delta = 0;   ///< The criterion less the lowest one on the same rows.
  double n_rows = 0;  ///< The weight of those rows.
};

struct MixtureSummary {
  Mixture mixture;
  Termination termination = Termination::converged;
  double n_rows = 0;  ///< The total weight of the data.
  /// The mean log-likelihood at each iteration of the final run.
  std::vector<double> lower_bounds;
  std::vector<Iteration> history;        ///< From the start that won to the end of the final run.
  Criterion criterion = Criterion::bic;  ///< The one in `selection`.
  /// The chosen model, then by delta the runners-up that were finished on all the rows. Likelihoods
  /// are plain, as Predictor::score gives them.
  std::vector<Trial> selection = {};
  /// The chosen model, then all that the search tried, finished or not. Here `criterion` is the
  /// search's score, which allows for rounding, rows set aside and the evidence of weights.
  std::vector<Trial> trials = {};
};

/// Labels in the data are ignored.
MIXSCOUT_EXPORT MixtureSummary fit_mixture(const Data& data, const MixtureOptions& options = {},
                                           const Control& control = {});

/// As fit_mixture followed by Predictor::assign on the same rows, but in one pass less.
MIXSCOUT_EXPORT std::pair<MixtureSummary, Assignments> fit_and_assign(
    const Samples& samples, const MixtureOptions& options = {}, const Control& control = {});

MIXSCOUT_EXPORT double criterion_value(Criterion criterion, double log_likelihood,
                                       double uncertainty, Index n_parameters, double n_rows);

}  // namespace mixscout
