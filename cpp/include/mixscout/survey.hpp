// The first look at the data: it checks every value, and keeps ranges and a bounded subsample.
#pragma once

#include <vector>

#include "mixscout/control.hpp"
#include "mixscout/samples.hpp"

namespace mixscout {

enum class Values : std::uint8_t {
  real,
  times,   ///< Not negative.
  counts,  ///< Whole, and not negative.
  levels,  ///< The codes from 0 to Domain::n_levels - 1.
};

/// The valid values of a column.
struct Domain {
  Values values = Values::real;
  Index n_levels = 0;
};

struct SurveyRequest {
  std::vector<Domain> domains{Domain()};  ///< One for each column, or one for all.
  bool allow_missing = true;
  Index n_sampled = 0;
  Index n_distinct = 0;
  std::uint64_t seed = 0;
};

/// Rows of zero weight are checked, and count for nothing. Surveys of two chunks merge with +=.
struct MIXSCOUT_EXPORT Survey {
  Index rows = 0;  ///< Of positive weight.
  double weight = 0;
  Vector minimum;  ///< +infinity for a column with no observed value.
  Vector maximum;
  Mask has_missing;
  Vector class_weights;  ///< The weight of the labelled rows of each class.
  /// A weighted random sample. A row's priority is its uniform draw over its weight.
  RowSelection sampled;
  /// The same kind of sample within each class, so that no class is left out.
  std::vector<RowSelection> labelled;
  /// Different rows, as many as were asked for if there are so many. Priorities are hashes.
  RowSelection distinct;

  Survey& operator+=(const Survey& other);
};

/// Throws DataError at the first bad value, weight or label. `samples` may have no rows.
MIXSCOUT_EXPORT Survey run_survey(const Samples& samples, const SurveyRequest& request,
                                  const Control& control = {});

}  // namespace mixscout
