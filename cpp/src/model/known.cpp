#include "model/known.hpp"

#include <algorithm>

#include "base/covariance.hpp"
#include "base/require.hpp"
#include "model/components.hpp"

namespace mixscout {
namespace {

bool knows_covariance(const Known& known) { return known.covariance.size() > 0; }

Index n_known_weights(const Mixture& mixture) {
  return std::ranges::count_if(mixture.known,
                               [](const Known& known) { return known.weight.has_value(); });
}

double free_share(const Mixture& mixture) {
  double share = 1;
  for (const Known& known : mixture.known) share -= known.weight.value_or(0);
  return std::max(share, 0.0);
}

bool is_stored_for(const Matrix& matrix, Index d) {
  return Covariance(matrix).has_shape(Covariance::Form::diagonal, d) ||
         Covariance(matrix).has_shape(Covariance::Form::full, d);
}

void impose_weights(Mixture& mixture) {
  const Index n_known = std::ssize(mixture.known);
  for (Index j = 0; j < n_known; ++j) {
    if (mixture.known[j].weight) mixture.weights[j] = 0;
  }
  const double total = mixture.weights.sum() + (mixture.noise ? mixture.noise->weight : 0);
  if (total > 0) {
    mixture.weights = mixture.weights / total * free_share(mixture);
    if (mixture.noise) mixture.noise->weight = mixture.noise->weight / total * free_share(mixture);
  }
  for (Index j = 0; j < n_known; ++j)
    mixture.weights[j] = mixture.known[j].weight.value_or(mixture.weights[j]);
}

}  // namespace

void validate_known(const Mixture& mixture) {
  const Index d = mixture.n_columns();
  const char* const problem = "the mixture's known values are not among its parameters";
  require(std::ssize(mixture.known) <= mixture.n_components(), problem);
  for (Index j = 0; j < std::ssize(mixture.known); ++j) {
    const Known& known = mixture.known[j];
    require(known.weight.value_or(mixture.weights[j]) == mixture.weights[j], problem);
    require(known.mean.size() == 0 ||
                (known.mean.size() == d && known.mean.transpose() == mixture.means.row(j) &&
                 mixture.informative_columns.empty() && mixture.columns.empty()),
            problem);
    require(known.precision.size() == 0 || is_stored_for(known.precision, d), problem);
    if (!knows_covariance(known)) continue;
    require(is_elliptical(mixture) && is_stored_for(known.covariance, d) &&
                mixture.informative_columns.empty() && can_hold(mixture.model, {&known, 1}) &&
                Covariance(known.covariance).dense() == mixture.covariance(j),
            problem);
  }
}

Index n_known_parameters(const Mixture& mixture) {
  const Index n_free_weights = mixture.n_components() - (mixture.noise ? 0 : 1);
  Index count = std::min(n_known_weights(mixture), std::max<Index>(n_free_weights, 0));
  for (const Known& known : mixture.known) count += known.mean.size();
  const Index n_matrices = std::ranges::count_if(mixture.known, knows_covariance);
  if (n_matrices == 0) return count;
  return count + mixture.model.n_parameters(n_matrices, mixture.n_columns());
}

bool can_hold(CovarianceModel model, std::span<const Known> known) {
  const auto first = std::ranges::find_if(known, knows_covariance);
  if (first == known.end()) return true;
  const Index d = first->covariance.rows();
  const bool shares_nothing = model.n_parameters(2, d) == 2 * model.n_parameters(1, d);
  if (!shares_nothing && !model.is_shared()) return false;
  return std::ranges::all_of(known, [&](const Known& each) {
    if (!knows_covariance(each)) return true;
    const Matrix matrix = Covariance(each.covariance).dense();
    return (!model.is_diagonal() || matrix.isDiagonal(0)) &&
           (model.shape != Constraint::identity ||
            (matrix.diagonal().array() == matrix(0, 0)).all()) &&
           (!model.is_shared() || matrix == Covariance(first->covariance).dense());
  });
}

bool has_known_covariance(const Mixture& blank) {
  return std::ranges::any_of(blank.known, knows_covariance);
}

Index fewest_components(const Mixture& blank) {
  const Index n_known = std::ssize(blank.known);
  const bool needs_another =
      n_known_weights(blank) == n_known && !blank.noise && free_share(blank) >= kWeightTolerance;
  return std::max<Index>(1, n_known + (needs_another ? 1 : 0));
}

void centre_on_known_means(std::span<const Known> known, std::span<Moments> moments) {
  for (std::size_t j = 0; j < known.size(); ++j) {
    if (known[j].mean.size() == 0) continue;
    Moments& own = moments[j];
    if (own.scatter.size() > 0) {
      add_scatter(own.scatter, Matrix::Zero(own.scatter.rows(), own.scatter.cols()),
                  own.mass * own.mean_weight, own.mean - known[j].mean);
    }
    own.mean = known[j].mean;
  }
}

void impose_known(Mixture& mixture) {
  if (n_known_weights(mixture) > 0) impose_weights(mixture);
  for (Index j = 0; j < std::ssize(mixture.known); ++j) {
    const Known& known = mixture.known[j];
    if (known.mean.size() > 0) mixture.means.row(j) = known.mean;
    if (!knows_covariance(known)) continue;
    const Matrix stored = Covariance(known.covariance).in_form(form_of(mixture.model));
    mixture.covariances[j] = stored;
    if (mixture.model.is_shared()) std::ranges::fill(mixture.covariances, stored);
  }
}

}  // namespace mixscout
