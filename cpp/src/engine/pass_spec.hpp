// The contents of a PassRequest: densities, then an assignment, then moments.
// A new field also needs its place in pass_request.cpp.
#pragma once

#include <vector>

#include "base/covariance.hpp"
#include "kernels/pass_kinds.hpp"
#include "mixscout/statistics.hpp"
#include "mixscout/survey.hpp"

namespace mixscout {

/// The components on a block of b columns, as the kernels evaluate them. DensityForm gives each
/// form's formula.
struct BlockDensity {
  DensityForm form = DensityForm::full;
  Values values = Values::real;
  std::vector<Index>
      places;  ///< The block's ascending places among the d columns; empty means all.
  Matrix factors;
  Vector scales;  ///< k, for the shared form.
  Vector origin;  ///< b, for the shared and linear forms; a linear form may have none.
  /// k x b, for a linear form that meets gaps: each column's part of the offset.
  Matrix cell_offsets;
  /// b, for Values::levels. Moments::averages are then the share of the mass that each level has.
  std::vector<Index> n_levels;
  /// k, or empty. They give a quadratic form the tails of a t law; the offsets stay those of the
  /// normal law. With e = 1 / degrees of freedom, Moments::averages are then e, the derivative of
  /// the log density by e, and minus its second derivative.
  Vector degrees_of_freedom;
  Vector added_distances;  ///< k, with those: added to each squared distance.
  /// For counts: a linear form gains the sum of log Gamma(x + shape). For each column,
  /// Moments::averages are then the share of the mass that is observed, the squared count, the log
  /// of the shape, the derivative of the log density by that log, and minus its second derivative.
  bool is_overdispersed = false;
  Matrix shapes;  ///< k x b, from 0.01.
  /// Empty, one for all, or k: r x b matrices W that add |W (x - centre)|^2 / 2 to a diagonal form.
  std::vector<Matrix> projections;
  /// Whether MomentOrder::full sums only the diagonal, and Moments::products with any probes.
  bool is_sketched = false;
  std::vector<Matrix> probes;  ///< Empty, one for all, or k; each b x q.
};

/// A component's log density is its offset plus a term for each block. The base is the first
/// block, which is the only one that may have heavy tails, and whose squares are summed.
struct Density : BlockDensity {
  std::vector<BlockDensity> further_blocks;
  std::vector<Index> columns;  ///< The d columns of the data that are read; empty means all.
  Vector offsets;              ///< k.
  Matrix centres;              ///< k x d. Moments are summed about them.
  Labels classes;              ///< As Mixture::classes. Empty: labels are ignored.
  Background background = Background::none;
  double background_log_density = 0;
  /// d, or empty for zeros: added to the background for each column that a row lacks.
  Vector log_widths;
  /// Whether float32 arithmetic is accurate enough for these parameters.
  bool allows_float32 = false;

  [[nodiscard]] Index n_blocks() const { return 1 + std::ssize(further_blocks); }
  [[nodiscard]] const BlockDensity& block(Index index) const {
    return index == 0 ? *this : further_blocks[index - 1];
  }
};

struct PassSpec {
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

/// The form of the scatters that a pass of this order sums.
inline Covariance::Form form_of(MomentOrder order) {
  return order == MomentOrder::full ? Covariance::Form::full : Covariance::Form::diagonal;
}

/// Throws std::invalid_argument unless the arrays fit each other and the data.
void check_spec(const PassSpec& spec, Index n_data_columns);

/// The values that the density accepts in the columns of the data.
std::vector<Domain> domains_of(const Density& density, Index n_data_columns);

}  // namespace mixscout
