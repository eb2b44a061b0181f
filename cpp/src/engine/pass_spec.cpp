#include "engine/pass_spec.hpp"

#include <algorithm>
#include <numeric>

#include "base/require.hpp"
#include "kernels/interface.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

bool is_empty_or(const auto& array, Index size) {
  return std::size(array) == 0 || std::ssize(array) == size;
}

bool is_ascending_below(const std::vector<Index>& indices, Index end) {
  return indices.empty() ||
         (indices.front() >= 0 && indices.back() < end &&
          std::ranges::adjacent_find(indices, std::greater_equal{}) == indices.end());
}

bool fits(const BlockDensity& block, Index k, Index d) {
  const Index b = block.places.empty() ? d : std::ssize(block.places);
  const std::vector<Index>& levels = block.n_levels;
  if (!is_ascending_below(block.places, d) || block.form > DensityForm::given ||
      std::ssize(levels) != (block.values == Values::levels ? b : 0) ||
      !std::ranges::all_of(levels, [](Index n) { return n >= 1 && n <= kMaxLevels; })) {
    return false;
  }
  const Index n_levels = std::reduce(levels.begin(), levels.end());
  const bool shared = block.form == DensityForm::shared;
  const Index rows = block.form == DensityForm::full ? k * b : (shared ? b : k);
  return n_levels <= kMaxLevels &&
         (block.form == DensityForm::given ||
          ((block.form == DensityForm::lookup) == (n_levels > 0) && block.factors.rows() == rows &&
           block.factors.cols() == std::max(n_levels, b))) &&
         (!shared || (block.scales.size() == k && block.origin.size() == b)) &&
         is_empty_or(block.origin, b) &&
         block.shapes.size() ==
             (block.is_overdispersed && block.form != DensityForm::given ? k * b : 0) &&
         (!block.is_overdispersed ||
          (block.values == Values::counts && block.degrees_of_freedom.size() == 0)) &&
         (block.cell_offsets.size() == 0 ||
          (block.cell_offsets.rows() == k && block.cell_offsets.cols() == b)) &&
         is_empty_or(block.degrees_of_freedom, block.form <= DensityForm::diagonal ? k : 0) &&
         (block.degrees_of_freedom.array() > 0).all() &&
         block.added_distances.size() == block.degrees_of_freedom.size();
}

/// Low rank is for the only block, in float64.
bool fits_low_rank(const Density& density) {
  const Index d = density.centres.cols();
  const auto are_alike = [&](const std::vector<Matrix>& matrices, bool by_row) {
    return (matrices.size() == 1 || is_empty_or(matrices, density.centres.rows())) &&
           std::ranges::all_of(matrices, [&](const Matrix& matrix) {
             return (by_row ? matrix.cols() : matrix.rows()) == d &&
                    matrix.size() == matrices[0].size() && matrix.size() > 0 &&
                    matrix.size() <= d * kMaxFactors;
           });
  };
  if (!density.is_sketched) return density.projections.empty() && density.probes.empty();
  return density.n_blocks() == 1 && density.places.empty() && density.values == Values::real &&
         !density.allows_float32 &&
         density.form ==
             (density.projections.empty() ? DensityForm::given : DensityForm::diagonal) &&
         are_alike(density.projections, true) && are_alike(density.probes, false);
}

}  // namespace

void check_spec(const PassSpec& spec, Index n_data_columns) {
  const Density& density = spec.density;
  const Index k = density.centres.rows();
  const Index d = density.centres.cols();
  require(k > 0 && k <= 2 * kMaxComponents && density.offsets.size() == k,
          "a density needs one offset for each centre");
  require(density.columns.empty() ? d == n_data_columns
                                  : std::ssize(density.columns) == d &&
                                        is_ascending_below(density.columns, n_data_columns),
          "X has ", n_data_columns, " columns, which do not fit a model of ", d);
  bool is_valid = density.n_blocks() <= kernels::kMostBlocks && spec.order <= MomentOrder::full &&
                  is_empty_or(density.log_widths, d) && is_empty_or(density.classes, k) &&
                  fits_low_rank(density);
  for (Index b = 0; is_valid && b < density.n_blocks(); ++b) {
    is_valid =
        fits(density.block(b), k, d) && (b == 0 || density.block(b).degrees_of_freedom.size() == 0);
  }
  require(is_valid, "the arrays of the density do not fit its form");
  for (const Index j : spec.removed) require(j >= 0 && j < k, "there is no component ", j);
}

std::vector<Domain> domains_of(const Density& density, Index n_data_columns) {
  if (density.n_blocks() == 1 && density.n_levels.empty()) return {{density.values}};
  std::vector<Domain> domains(n_data_columns);
  for (Index b = 0; b < density.n_blocks(); ++b) {
    const BlockDensity& block = density.block(b);
    const Index width = block.places.empty() ? density.centres.cols() : std::ssize(block.places);
    for (Index a = 0; a < width; ++a) {
      const Index place = block.places.empty() ? a : block.places[a];
      domains[density.columns.empty() ? place : density.columns[place]] = {
          block.values, block.n_levels.empty() ? 0 : block.n_levels[a]};
    }
  }
  return domains;
}

}  // namespace mixscout
