#include "data/profile.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/indexing.hpp"
#include "data/column_facts.hpp"
#include "data/dependence.hpp"

namespace mixscout {
namespace {

/// A uniform rounding error has variance step^2 / 12. At that, a column with few values still pays
/// to be split on; at step^2 / 8 no split of a binary column gains, however unbalanced it is.
double rounding_of(const ColumnFacts& facts) {
  const double width = std::max(facts.step, facts.spike_width);
  const double variance = width * width / (facts.collision > 0.1 ? 8 : 12);
  // The last digits of any value are rounding errors, and a constant still needs a variance.
  const double least = facts.variance + variance > 0
                           ? std::pow(4e-16 * facts.centre, 2) + (1e-28 * facts.variance)
                           : constant_variance(facts.centre);
  return std::max({variance, least, 1e-260});
}

}  // namespace

Profile profile_of(const Survey& survey, const Table& table, const Samples& rows,
                   Redundancy redundancy, Runtime& runtime) {
  const Index n_columns = table.values.cols();
  Profile profile;
  Vector centre(n_columns), scale(n_columns), steps(n_columns), rounding(n_columns),
      kurtosis(n_columns), resolution(n_columns);
  // So few different rows are the classes themselves, not a coarse view of anything.
  const bool is_exact = table.rows() <= std::max<Index>(3, survey.distinct.values.rows());
  for (Index a = 0; a < n_columns; ++a) {
    runtime.poll();
    ColumnFacts facts = facts_of(table, a, survey.minimum[a], survey.maximum[a]);
    if (is_exact) {
      facts.step = 0.01 * std::max(facts.step, std::sqrt(facts.variance) * 1e-3);
      facts.spike_width = 0;
    }
    profile.has_fill_values |= facts.has_fill_values;
    centre[a] = facts.centre;
    steps[a] = facts.step;
    rounding[a] = rounding_of(facts);
    scale[a] = std::sqrt(facts.variance + rounding[a]);
    kurtosis[a] = facts.kurtosis;
    resolution[a] = facts.is_evenly_spaced && survey.minimum[a] == 0
                        ? facts.step
                        : std::min(facts.least_positive, 1e-14 * scale[a]);
  }

  profile.has_missing = survey.has_missing.any();
  Dependence dependence =
      redundancy != Redundancy::none
          ? find_dependence(survey, table, rows, scale, kurtosis, redundancy, runtime)
          : no_dependence(n_columns);
  profile.map = {std::move(dependence.columns), std::move(dependence.terms),
                 std::move(dependence.intercepts), survey.minimum, survey.maximum};
  const std::vector<Index>& kept = profile.map.kept;
  profile.centre = take(centre, kept);
  profile.scale = take(scale, kept);
  profile.steps = take(steps, kept);
  profile.rounding = take(rounding.cwiseMax(dependence.blur), kept);
  profile.resolution = take(resolution, kept);
  profile.minimum = take(survey.minimum, kept);
  profile.maximum = take(survey.maximum, kept);
  return profile;
}

}  // namespace mixscout
