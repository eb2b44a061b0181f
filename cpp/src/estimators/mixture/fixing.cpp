#include "estimators/mixture/fixing.hpp"

#include <algorithm>

#include "base/covariance.hpp"
#include "base/require.hpp"
#include "model/known.hpp"

namespace mixscout {
namespace {

/// With no square root, unlike Covariance::inverse(), so that a diagonal matrix gives exactly the
/// reciprocals.
Matrix covariance_from(const Matrix& precision) {
  if (Covariance(precision).is_diagonal()) return precision.cwiseInverse();
  if (precision.isDiagonal(0)) return precision.diagonal().cwiseInverse().asDiagonal();
  const Matrix inverse = Covariance(precision).inverse();
  return 0.5 * (inverse + inverse.transpose());
}

bool leaves_no_weight(const MixtureOptions& options) {
  return options.start.weights.sum() > 1 - kWeightTolerance;
}

/// Whether a search must find further components, or the places of those that the start has.
bool is_start_searched(const MixtureOptions& options) {
  const Start& start = options.start;
  if (options.fixed.empty() || start.mixture) return false;
  const bool covers_all = options.n_components ? *options.n_components == start.n_components()
                                               : leaves_no_weight(options);
  return !covers_all || start.means.size() == 0;
}

std::vector<Known> known_of(const MixtureOptions& options) {
  const Fixed& fixed = options.fixed;
  const Start& start = options.start;
  const std::optional<Mixture>& earlier = start.mixture;
  std::vector<Known> known(is_start_searched(options) ? start.n_components() : 0);
  const auto entry = [&](Index j) -> Known& {
    if (j >= std::ssize(known)) known.resize(j + 1);
    return known[j];
  };
  for (const Index j : fixed.weights)
    entry(j).weight = (earlier ? earlier->weights : start.weights)[j];
  for (const Index j : fixed.means) entry(j).mean = (earlier ? earlier->means : start.means).row(j);
  for (const Index j : fixed.covariances) {
    if (!earlier) {
      entry(j).precision = start.precisions[j];
      entry(j).covariance = covariance_from(start.precisions[j]);
      continue;
    }
    entry(j).covariance =
        earlier->model.is_diagonal() ? earlier->covariances[j] : earlier->covariance(j);
    if (j < std::ssize(earlier->known)) entry(j).precision = earlier->known[j].precision;
  }
  return known;
}

void check_part(const char* part, const std::vector<Index>& components, const char* source,
                Index n_given) {
  require(components.empty() || n_given > 0, "fixed holds ", part, ", which needs ", source);
  for (const Index j : components) {
    require(j >= 0 && j < n_given, "fixed holds the ", part, " of component ", j,
            ", but the start has only components 0 to ", n_given - 1);
  }
}

void check_known_weights(const MixtureOptions& options) {
  require(!options.equal_weights, "fixed cannot hold weights if equal_weights is set");
  double sum = 0;
  Index count = 0;
  for (const Known& known : known_of(options)) {
    sum += known.weight.value_or(0);
    count += known.weight ? 1 : 0;
  }
  const Index k = options.n_components.value_or(options.start.n_components());
  require(sum < 1 - kWeightTolerance || (count == k && !options.noise),
          "the fixed weights sum to 1, which leaves nothing for ",
          count == k ? "the noise" : "the other components");
  require(sum > 1 - kWeightTolerance || count < k || options.noise ||
              (!options.n_components && options.max_components.value_or(k + 1) > k &&
               !options.start.mixture),
          "the fixed weights sum to less than 1, and no other component may take the rest");
}

}  // namespace

void check_fixed(const MixtureOptions& options) {
  const Fixed& fixed = options.fixed;
  const Start& start = options.start;
  const std::optional<Mixture>& earlier = start.mixture;
  const Mixture blank = blank_mixture(options);
  require(fixed.means.empty() || blank.columns.empty(),
          "fixed can hold only the weights of a model of categorical or mixed columns");
  require(fixed.covariances.empty() || is_elliptical(blank),
          "fixed can hold covariances for the Gaussian and Student families only");
  const auto given = [&](Index count) { return earlier ? earlier->n_components() : count; };
  check_part("weights", fixed.weights, "weights_init", given(start.weights.size()));
  check_part("means", fixed.means, "means_init", given(start.means.rows()));
  check_part("covariances", fixed.covariances, "precisions_init",
             given(std::ssize(start.precisions)));
  if (!fixed.weights.empty()) check_known_weights(options);
}

void add_known(const MixtureOptions& options, Plan& plan) {
  const ColumnMap& map = plan.profile().map;
  if (options.fixed.holds_columns() && map.drops_some()) {
    Index column = 0;
    while (std::ranges::count(map.kept, column) > 0) ++column;
    // The free components would be flat there, and take every row from the known ones.
    throw DataError(join("column ", column,
                         " is constant or follows from other columns, so no mean or covariance can "
                         "be fixed on it: drop it"),
                    -1, column);
  }
  plan.family.known = known_of(options);
  if (is_start_searched(options) && options.start.means.size() > 0)
    plan.known_seeds = map.drop(options.start.means);
}

MixtureOptions with_start_resolved(MixtureOptions options) {
  if (!options.fixed.covariances.empty()) {
    const std::vector<Known> known = known_of(options);
    std::vector<CovarianceModel>& models = options.covariance_models;
    const bool is_diagonal =
        Covariance(known[options.fixed.covariances[0]].covariance).is_diagonal();
    if (models.empty()) models = {CovarianceModel::parse(is_diagonal ? "VVI" : "VVV")};
    std::erase_if(models, [&](CovarianceModel model) { return !can_hold(model, known); });
    require(
        !models.empty(),
        "the fixed covariances do not suit covariance_type: it must allow their shape, and "
        "share all or nothing between components, as 'full', 'diag', 'spherical' and 'tied' do");
  }
  const bool is_searched = is_start_searched(options);
  const Index n_started = options.start.n_components();
  if (n_started > 0 && (!is_searched || (!options.n_components && leaves_no_weight(options))))
    options.n_components = n_started;
  if (is_searched) options.start = {};
  return options;
}

}  // namespace mixscout
