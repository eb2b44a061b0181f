#include "engine/packed_density.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/gamma.hpp"
#include "base/indexing.hpp"
#include "base/low_rank.hpp"
#include "engine/value_checks.hpp"

namespace mixscout {
namespace {

template <class T>
const T* log_factorial_table() {
  static const auto table = [] {
    std::array<T, kernels::kTabulatedFactorials> values{};
    long double sum = 0;
    for (int x = 2; x < kernels::kTabulatedFactorials; ++x) {
      sum += std::log(static_cast<long double>(x));
      values[x] = static_cast<T>(sum);
    }
    return values;
  }();
  return table.data();
}

/// The shared form as a full one: with missing cells each component sees a different row.
Matrix unshared_factors(const BlockDensity& block) {
  const Index d = block.factors.cols();
  Matrix factors(block.scales.size() * d, d);
  for (Index j = 0; j < block.scales.size(); ++j) {
    factors.middleRows(j * d, d) = std::sqrt(block.scales[j]) * block.factors;
  }
  return factors;
}

kernels::TailConstants tail_constants(double offset, double v, Index n_observed) {
  const auto p = static_cast<double>(n_observed);
  return {
      .log_density = offset + log_peak_ratio(v, n_observed),
      .slope = 0.5 * (digamma((v + p) / 2) - digamma(v / 2)),
      .curvature = (0.25 * (trigamma((v + p) / 2) - trigamma(v / 2))) + (p / (2 * v * (v + p)))};
}

}  // namespace

double log_factorial(double x) {
  if (x < kernels::kTabulatedFactorials) return log_factorial_table<double>()[static_cast<int>(x)];
  return ((x + 0.5) * std::log(x)) - x + (0.5 * std::log(2 * std::numbers::pi)) + (1 / (12 * x));
}

double log_peak_ratio(double degrees_of_freedom, Index n_columns) {
  const double half = degrees_of_freedom / 2;
  const double step = static_cast<double>(n_columns) / 2;
  return log_gamma(half + step) - log_gamma(half) - (step * std::log(half));
}

template <class T>
PackedDensity<T>::PackedDensity(const PassSpec& spec, Index n_data_columns, bool handles_missing)
    : density_(spec.density),
      handles_missing_(handles_missing),
      stride_((density_.centres.rows() + kernels::kMaxLanes - 1) / kernels::kMaxLanes *
              kernels::kMaxLanes) {
  const Index k = density_.centres.rows();
  arrays_.reserve(12);
  plan_.assignment = spec.assignment;
  plan_.order = density_.is_sketched ? std::min(spec.order, MomentOrder::diagonal) : spec.order;
  plan_.background = density_.background;
  plan_.k = static_cast<int>(k);
  plan_.d = static_cast<int>(density_.centres.cols());
  plan_.n_blocks = static_cast<int>(density_.n_blocks());
  plan_.blocks = blocks_.data();
  plan_.log_widths = borrow(density_.log_widths.data(), density_.log_widths.size());
  plan_.classes = density_.classes.size() > 0 ? density_.classes.data() : nullptr;
  plan_.background_log_density = static_cast<T>(density_.background_log_density);
  plan_.draw_key = spec.draw_key;
  plan_.negligible = static_cast<T>(spec.negligible);
  plan_.weight_scale = spec.weight_scale;
  if constexpr (std::is_same_v<T, float>) {
    plan_.negligible = std::max(plan_.negligible, spec.order == MomentOrder::none ? 1e-29F : 1e-8F);
  }
  if (!spec.removed.empty()) {
    removed_.assign(k + 1, 0);
    for (const Index j : spec.removed) removed_[j] = 1;
    plan_.removed = removed_.data();
  }

  for (Index b = 0; b < density_.n_blocks(); ++b) {
    const BlockDensity& block = density_.block(b);
    BlockPlan& plan = blocks_[b];
    const bool has_levels = block.values == Values::levels;
    plan.form = block.form;
    plan.order = b == 0 && !has_levels ? plan_.order : std::min(spec.order, MomentOrder::means);
    plan.k = plan_.k;
    plan.offsets = b == 0 ? borrow(density_.offsets.data(), k) : arrays_.emplace_back(k).data();
    add_columns(block, n_data_columns, plan);
    plan.record_stride = kernels::record_size(plan.order, plan.d);
    if (has_levels) {
      add_levels(block, plan);
    } else if (block.places.empty()) {
      add_numbers(block, density_.centres, plan);
    } else {
      add_numbers(block, take_columns(density_.centres, block.places), plan);
    }
    if (block.degrees_of_freedom.size() > 0) add_tails(block, plan);
    if (b == 0 && !block.projections.empty()) add_low_rank(plan);
    if (b == 0 && !block.probes.empty() && spec.order == MomentOrder::full) add_probes(plan);
    plan.first_record = n_sums_;
    n_sums_ += k * plan.record_stride;
  }
}

template <class T>
void PackedDensity<T>::add_columns(const BlockDensity& block, Index n_data_columns,
                                   BlockPlan& plan) {
  plan.d = block.places.empty() ? plan_.d : static_cast<int>(block.places.size());
  if (plan.d < plan_.d) {
    plan.places = indices_.emplace_back(block.places.begin(), block.places.end()).data();
  }
  if (plan.d == n_data_columns) return;
  std::vector<int>& slots = indices_.emplace_back(n_data_columns, -1);
  for (int slot = 0; slot < plan.d; ++slot) {
    const Index place = block.places.empty() ? slot : block.places[slot];
    slots[density_.columns.empty() ? place : density_.columns[place]] = slot;
  }
  plan.slots = slots.data();
}

template <class T>
void PackedDensity<T>::add_numbers(const BlockDensity& block, const Matrix& centres,
                                   BlockPlan& plan) {
  plan.valid = valid_values({block.values});
  if constexpr (std::is_same_v<T, float>) {
    // Anything larger is left to float64, as its square might overflow or its fraction be lost.
    plan.valid.max_magnitude = plan.valid.whole ? 1e3 : 1e9;
  }
  plan.centres = copy(centres.data(), centres.size());
  plan.scales = borrow(block.scales.data(), block.scales.size());
  plan.origin = borrow(block.origin.data(), block.origin.size());
  if (block.values == Values::counts) plan.log_factorials = log_factorial_table<T>();
  plan.is_overdispersed = block.is_overdispersed;
  plan.shapes = borrow(block.shapes.data(), block.shapes.size());
  if (block.is_overdispersed) plan.record_stride += Index{kernels::kCountFields} * plan.d;
  if (block.form == DensityForm::shared && handles_missing_) {
    const Matrix factors = unshared_factors(block);
    plan.form = DensityForm::full;
    plan.factors = copy(factors.data(), factors.size());
    add_missing_tables(block, centres, factors, plan);
  } else {
    plan.factors = borrow(block.factors.data(), block.factors.size());
    if (handles_missing_) add_missing_tables(block, centres, block.factors, plan);
  }
  if (plan.form == DensityForm::shared) {
    const Matrix whitened =
        (centres.rowwise() - block.origin.transpose()).eval() * block.factors.transpose();
    plan.whitened_centres = copy(whitened.data(), whitened.size());
  }
}

template <class T>
void PackedDensity<T>::add_tails(const BlockDensity& block, BlockPlan& plan) {
  const int stride = handles_missing_ ? plan.d + 1 : 1;
  for (Index j = 0; j < plan.k; ++j) {
    for (int n_missing = 0; n_missing < stride; ++n_missing) {
      tail_constants_.push_back(
          tail_constants(density_.offsets[j], block.degrees_of_freedom[j], plan.d - n_missing));
    }
  }
  const Vector offsets = -0.5 * block.added_distances;
  plan.offsets = copy(offsets.data(), plan.k);
  plan.tails = {.degrees_of_freedom = borrow(block.degrees_of_freedom.data(), plan.k),
                .stride = stride,
                .constants = tail_constants_.data()};
  plan.record_stride += kernels::kTailFields;
}

template <class T>
void PackedDensity<T>::add_low_rank(BlockPlan& plan) {
  const std::vector<Matrix>& projections = density_.projections;
  const bool is_shared = projections.size() == 1;
  kernels::LowRankTables& tables = plan.low_rank;
  tables.poll = poll_this_call;
  tables.rank = static_cast<int>(projections[0].rows());
  tables.projection_stride = is_shared ? 0 : projections[0].size();
  std::vector<double>& stacked = tables_.emplace_back();
  stacked.reserve(projections.size() * projections[0].size());
  for (const Matrix& own : projections)
    stacked.insert(stacked.end(), own.data(), own.data() + own.size());
  tables.projections = stacked.data();
  if (is_shared) {
    const Matrix shifts =
        product(density_.centres.rowwise() - density_.centres.row(0), projections[0].transpose());
    tables.shifts = tables_.emplace_back(shifts.data(), shifts.data() + shifts.size()).data();
  }
  if (!handles_missing_) return;
  tables.by_column_stride = is_shared ? 0 : plan.d * kernels::padded_rank(tables.rank);
  tables.by_column = pad_rows(std::ssize(projections), [&](Index j) -> Matrix {
    return density_.factors.row(j).cwiseInverse().asDiagonal() * projections[j].transpose();
  });
}

template <class T>
void PackedDensity<T>::add_probes(BlockPlan& plan) {
  const std::vector<Matrix>& probes = density_.probes;
  const Index size = plan.d * kernels::padded_rank(probes[0].cols());
  plan.low_rank.n_probes = static_cast<int>(probes[0].cols());
  plan.low_rank.probe_stride = probes.size() == 1 ? 0 : size;
  plan.low_rank.probes = pad_rows(std::ssize(probes), [&](Index j) { return probes[j]; });
  plan.record_stride += size;
}

template <class T>
const double* PackedDensity<T>::pad_rows(Index count,
                                         const std::function<Matrix(Index)>& matrix_of) {
  std::vector<double>& table = tables_.emplace_back();
  for (Index j = 0; j < count; ++j) {
    const Matrix own = matrix_of(j);
    const Index width = kernels::padded_rank(own.cols());
    table.resize(count * own.rows() * width);
    Eigen::Map<Matrix>(&table[j * own.rows() * width], own.rows(), width).leftCols(own.cols()) =
        own;
  }
  return table.data();
}

template <class T>
void PackedDensity<T>::add_levels(const BlockDensity& block, BlockPlan& plan) {
  std::vector<int>& first = indices_.emplace_back(1, 0);
  for (const Index n : block.n_levels) first.push_back(first.back() + static_cast<int>(n));
  Matrix table = Matrix::Zero(first.back() + 1, stride_);
  if (block.form == DensityForm::lookup) {
    table.topLeftCorner(first.back(), plan.k) = block.factors.transpose();
  }
  plan.levels = {.stride = static_cast<int>(stride_),
                 .first = first.data(),
                 .log_probabilities = copy_with_lanes(table),
                 .allows_missing = handles_missing_};
  if (plan.order != MomentOrder::none) plan.record_stride = kernels::kFirstMoments + first.back();
}

template <class T>
const T* PackedDensity<T>::borrow(const double* values, Index size) {
  if (size == 0) return nullptr;
  if constexpr (std::is_same_v<T, double>) {
    return values;
  } else {
    return copy(values, size);
  }
}

template <class T>
const T* PackedDensity<T>::copy(const double* values, Index size) {
  std::vector<T>& array = arrays_.emplace_back(size + kernels::kMaxLanes);
  std::transform(values, values + size, array.begin(), [](double x) { return static_cast<T>(x); });
  return array.data();
}

// The spare lanes repeat a real component, which keeps their arithmetic finite.
template <class T>
const T* PackedDensity<T>::copy_with_lanes(Matrix& table) {
  for (Index j = plan_.k; j < stride_; ++j) table.col(j) = table.col(0);
  return copy(table.data(), table.size());
}

template <class T>
void PackedDensity<T>::add_missing_tables(const BlockDensity& block, const Matrix& centres,
                                          const Matrix& factors, BlockPlan& plan) {
  const Index d = plan.d;
  const bool coupled = plan.form == DensityForm::full;
  Matrix means(d, stride_);
  Matrix variances = Matrix::Zero(d, stride_);
  Matrix offsets = Matrix::Zero(d, stride_);
  Matrix precisions(coupled ? d * d : 0, stride_);
  for (Index j = 0; j < plan.k; ++j) {
    means.col(j) = centres.row(j);
    if (coupled) {
      const Matrix factor = factors.middleRows(j * d, d);
      const Matrix precision = inner_products(factor, factor);
      precisions.col(j) = Eigen::Map<const Vector>(precision.data(), d * d);
      variances.col(j) = precision.diagonal().cwiseInverse();
    } else if (plan.form == DensityForm::diagonal) {
      variances.col(j) = factors.row(j).cwiseAbs2().cwiseInverse();
    }
    if (coupled || plan.form == DensityForm::diagonal) {
      offsets.col(j) = 0.5 * (2 * std::numbers::pi * variances.col(j).array()).log();
    } else if (plan.form == DensityForm::linear && block.cell_offsets.size() > 0) {
      offsets.col(j) = -(factors.row(j).cwiseProduct(centres.row(j)) + block.cell_offsets.row(j));
    }
  }
  plan.missing = {.stride = static_cast<int>(stride_),
                  .means = copy_with_lanes(means),
                  .variances = copy_with_lanes(variances),
                  .offsets = copy_with_lanes(offsets),
                  .precisions = coupled ? copy_with_lanes(precisions) : nullptr,
                  .poll = poll_this_call};
}

template class PackedDensity<double>;
template class PackedDensity<float>;

}  // namespace mixscout
