#include "search/follow.hpp"

#include <algorithm>

#include "base/spread.hpp"
#include "model/mixture_density.hpp"
#include "search/seeding.hpp"

namespace mixscout {
namespace {

/// The book starts safely above the truth, which is taken to be 20 if the rows allow.
Index starting_k(const Problem& whole, CovarianceModel model) {
  const Setting& setting = whole.setting();
  if (setting.options.n_components || setting.options.max_components) return setting.most_k;
  const double affordable = whole.n_rows() / (2 * setting.min_size(model, whole.n_rows()));
  return std::clamp(static_cast<Index>(std::min(20.0, affordable)), setting.least_k,
                    setting.most_k);
}

Mixture seeded_mixture(const Problem& whole, CovarianceModel model, Index k, const Matrix& means,
                       Random& random) {
  const Setting& setting = whole.setting();
  const MixtureOptions& options = setting.options;
  Fit fit;
  if (options.seeding == Seeding::given || options.seeding == Seeding::uniform) {
    // Equal responsibilities would stay equal for ever without a draw, unless labels part them.
    const bool draws = options.algorithm == Algorithm::sem ||
                       (options.seeding == Seeding::uniform && k > setting.n_classes);
    fit.mixture = blank_with_classes(setting, model, k);
    fit.statistics = whole.starting_statistics(fit.mixture, k, {}, {},
                                               draws ? std::optional(random.key()) : std::nullopt);
    if (draws && options.criterion == Criterion::none && options.start.n_components() == 0) {
      remove_components(fit, whole.undersized(fit.mixture, fit.statistics, 1));
    }
  } else {
    // Rows go to the nearest given mean, so that the other parameters belong with it.
    const Problem sample(setting, setting.prepared.table, whole.runtime());
    const Matrix free_means =
        means.bottomRows(std::max<Index>(0, means.rows() - setting.n_classes));
    fit = Seeder(sample).seed(model, k, means.size() > 0 ? Seeding::automatic : options.seeding,
                              random, free_means);
  }
  // A class with too few rows starts with the columns' own variances.
  for (Moments& moments : fit.statistics.components) {
    if (moments.mass >= 2 || moments.scatter.size() == 0) continue;
    moments.mass = std::max(moments.mass, 1e-3);
    if (!model.is_shared())
      add_to_diagonal(moments.scatter, moments.mass * setting.profile().scale.cwiseAbs2());
  }
  whole.maximise(fit.statistics, fit.mixture);
  return std::move(fit.mixture);
}

}  // namespace

Mixture starting_mixture(const Problem& whole, CovarianceModel model, Random& random) {
  const Setting& setting = whole.setting();
  const Start& start = setting.options.start;
  const std::vector<Index>& columns = setting.profile().columns;
  const bool is_gaussian = setting.options.family == Family::gaussian;
  const Index k = starting_k(whole, model);
  Matrix means;
  if (start.means.size() > 0) means = take_columns(start.means, columns);

  const bool is_whole =
      start.weights.size() > 0 && means.size() > 0 && (!is_gaussian || !start.precisions.empty());
  Mixture mixture = is_whole ? blank_with_classes(setting, model, k)
                             : seeded_mixture(whole, model, k, means, random);
  if (is_whole && mixture.noise) mixture.noise->weight = 0.1;
  if (start.weights.size() > 0) {
    mixture.weights = (mixture.equal_weights ? Vector(Vector::Ones(k)) : start.weights);
    mixture.weights *= (1 - (mixture.noise ? mixture.noise->weight : 0)) / mixture.weights.sum();
  }
  if (means.size() > 0) {
    mixture.means = means;
    if (!is_gaussian) setting.rules().estimate({}, setting.regulariser, mixture);
  }
  if (start.precisions.empty()) return mixture;
  // An M step on the given covariances brings them into the model, if they are not in it already.
  std::vector<Moments> given;
  given.reserve(k);
  for (Index j = 0; j < k; ++j)
    given.push_back({1, 0, {}, restricted(inverse_of(start.precisions[j]), columns)});
  mixture.covariances =
      estimate_covariances(model, given, {.floor = Vector::Zero(std::ssize(columns))}, {});
  return mixture;
}

}  // namespace mixscout
