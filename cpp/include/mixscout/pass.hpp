// One fused pass over rows: densities, then an assignment, then moments.
// Only the author of a DataSource needs this header. Requests and results are plain values, so they
// can be sent between processes.
#pragma once

#include <optional>
#include <vector>

#include "mixscout/control.hpp"
#include "mixscout/mixture.hpp"
#include "mixscout/pass_kinds.hpp"
#include "mixscout/statistics.hpp"

namespace mixscout {

/// Components in the form that the kernels evaluate. DensityForm gives each form's formula.
struct Density {
  DensityForm form = DensityForm::full;
  Family family = Family::gaussian;  ///< Decides which values are valid.
  std::vector<Index> columns;        ///< The columns of the data that are read; empty means all.
  Vector offsets;                    ///< k.
  Matrix centres;                    ///< k x d. Moments are summed about them.
  Matrix factors;
  Vector scales;   ///< k, for the shared form.
  Vector origin;   ///< d, for the shared and linear forms; a linear form may have none.
  Labels classes;  ///< As Mixture::classes. Empty: labels are ignored.
  Background background = Background::none;
  double background_log_density = 0;
  /// d, or empty for zeros: added to the background for each column that a row lacks.
  Vector log_widths;
  /// Whether float32 arithmetic is accurate enough for these parameters.
  bool allows_float32 = false;
};

struct PassRequest {
  Density density;
  Assignment assignment = Assignment::soft;
  MomentOrder order = MomentOrder::full;
  std::uint64_t draw_key = 0;
  /// For drawn assignments: the components whose rows are drawn again among the others.
  std::vector<Index> removed;
  /// Responsibilities below this add nothing to the moments.
  double negligible = 1e-14;
  double weight_scale = 1;  ///< Multiplies every row's weight.
  Index n_least_likely = 0;
  bool allow_missing = true;
  /// Only a hint, which saves starting again at the first missing value.
  bool expect_missing = false;
};

MIXSCOUT_EXPORT Statistics run_pass(const Samples& samples, const PassRequest& request,
                                    const Control& control = {});

}  // namespace mixscout
