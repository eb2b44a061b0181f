#include "engine/packed_density.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/require.hpp"
#include "engine/value_checks.hpp"
#include "mixscout/limits.hpp"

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
Matrix unshared_factors(const Density& density) {
  const Index d = density.centres.cols();
  Matrix factors(density.centres.rows() * d, d);
  for (Index j = 0; j < density.centres.rows(); ++j) {
    factors.middleRows(j * d, d) = std::sqrt(density.scales[j]) * density.factors;
  }
  return factors;
}

}  // namespace

double log_factorial(double x) {
  if (x < kernels::kTabulatedFactorials) return log_factorial_table<double>()[static_cast<int>(x)];
  return ((x + 0.5) * std::log(x)) - x + (0.5 * std::log(2 * std::numbers::pi)) + (1 / (12 * x));
}

void check_request(const PassRequest& request, Index n_data_columns) {
  const Density& density = request.density;
  const Index k = density.centres.rows();
  const Index d = density.centres.cols();
  const std::vector<Index>& columns = density.columns;
  require(k > 0 && k <= 2 * kMaxComponents && density.offsets.size() == k,
          "a density needs one offset for each centre");
  require(columns.empty()
              ? d == n_data_columns
              : std::ssize(columns) == d && columns.front() >= 0 &&
                    std::ranges::adjacent_find(columns, std::greater_equal{}) == columns.end() &&
                    columns.back() < n_data_columns,
          "X has ", n_data_columns, " columns, which do not fit a model of ", d);
  const bool shared = density.form == DensityForm::shared;
  const Index factor_rows = density.form == DensityForm::full ? k * d : (shared ? d : k);
  const auto is_empty_or = [](const auto& array, Index size) {
    return array.size() == 0 || array.size() == size;
  };
  require((density.form == DensityForm::given ||
           (density.factors.rows() == factor_rows && density.factors.cols() == d)) &&
              (!shared || (density.scales.size() == k && density.origin.size() == d)) &&
              is_empty_or(density.origin, d) && is_empty_or(density.log_widths, d) &&
              is_empty_or(density.classes, k),
          "the arrays of the density do not fit its form");
  for (const Index j : request.removed) require(j >= 0 && j < k, "there is no component ", j);
}

template <class T>
PackedDensity<T>::PackedDensity(const PassRequest& request, Index n_data_columns,
                                bool handles_missing) {
  const Density& density = request.density;
  const Index k = density.centres.rows();
  const Index d = density.centres.cols();
  arrays_.reserve(12);
  plan_.form = density.form;
  plan_.assignment = request.assignment;
  plan_.order = request.order;
  plan_.background = density.background;
  plan_.domain = domain_of(density.family);
  plan_.k = static_cast<int>(k);
  plan_.d = static_cast<int>(d);
  plan_.offsets = borrow(density.offsets.data(), k);
  plan_.centres = copy(density.centres.data(), k * d);
  plan_.scales = borrow(density.scales.data(), density.scales.size());
  plan_.origin = borrow(density.origin.data(), density.origin.size());
  plan_.log_widths = borrow(density.log_widths.data(), density.log_widths.size());
  plan_.classes = density.classes.size() > 0 ? density.classes.data() : nullptr;
  plan_.background_log_density = static_cast<T>(density.background_log_density);
  plan_.draw_key = request.draw_key;
  plan_.negligible = static_cast<T>(request.negligible);
  plan_.weight_scale = request.weight_scale;
  if (density.family == Family::poisson) plan_.log_factorials = log_factorial_table<T>();
  if constexpr (std::is_same_v<T, float>) {
    // Anything larger is left to float64, as its square might overflow or its fraction be lost.
    plan_.domain.max_magnitude = plan_.domain.whole ? 1e3 : 1e9;
    plan_.negligible =
        std::max(plan_.negligible, request.order == MomentOrder::none ? 1e-29F : 1e-8F);
  }

  if (density.form == DensityForm::shared && handles_missing) {
    const Matrix factors = unshared_factors(density);
    plan_.form = DensityForm::full;
    plan_.factors = copy(factors.data(), factors.size());
    add_missing_tables(density, factors);
  } else {
    plan_.factors = borrow(density.factors.data(), density.factors.size());
    if (handles_missing) add_missing_tables(density, density.factors);
  }
  if (plan_.form == DensityForm::shared) {
    const Matrix whitened = (density.centres.rowwise() - density.origin.transpose()).eval() *
                            density.factors.transpose();
    plan_.whitened_centres = copy(whitened.data(), whitened.size());
  }
  if (d < n_data_columns) {
    slots_.assign(n_data_columns, -1);
    for (int slot = 0; slot < d; ++slot) slots_[density.columns[slot]] = slot;
    plan_.slots = slots_.data();
  }
  if (!request.removed.empty()) {
    removed_.assign(k + 1, 0);
    for (const Index j : request.removed) removed_[j] = 1;
    plan_.removed = removed_.data();
  }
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

template <class T>
void PackedDensity<T>::add_missing_tables(const Density& density, const Matrix& factors) {
  const Index k = plan_.k;
  const Index d = plan_.d;
  const Index stride = (k + kernels::kMaxLanes - 1) / kernels::kMaxLanes * kernels::kMaxLanes;
  const bool coupled = plan_.form == DensityForm::full;
  Matrix means(d, stride);
  Matrix variances = Matrix::Zero(d, stride);
  Matrix offsets = Matrix::Zero(d, stride);
  Matrix precisions(coupled ? d * d : 0, stride);
  for (Index j = 0; j < k; ++j) {
    const Vector mean = density.centres.row(j);
    means.col(j) = mean;
    if (coupled) {
      const Matrix precision =
          factors.middleRows(j * d, d).transpose() * factors.middleRows(j * d, d);
      precisions.col(j) = Eigen::Map<const Vector>(precision.data(), d * d);
      variances.col(j) = precision.diagonal().cwiseInverse();
    } else if (plan_.form == DensityForm::diagonal) {
      variances.col(j) = factors.row(j).cwiseAbs2().cwiseInverse();
    }
    if (plan_.form == DensityForm::given) continue;
    switch (density.family) {
      case Family::gaussian:
        offsets.col(j) = 0.5 * (2 * std::numbers::pi * variances.col(j).array()).log();
        break;
      case Family::poisson:
        offsets.col(j) = mean.array() * (1 - mean.array().log());
        break;
      case Family::exponential:
        offsets.col(j) = 1 + mean.array().log();
        break;
    }
  }
  // The spare lanes repeat a real component, which keeps their arithmetic finite.
  const auto pack = [&](Matrix& table) {
    for (Index j = k; j < stride; ++j) table.col(j) = table.col(0);
    return copy(table.data(), table.size());
  };
  plan_.missing = {.stride = static_cast<int>(stride),
                   .means = pack(means),
                   .variances = pack(variances),
                   .offsets = pack(offsets),
                   .precisions = coupled ? pack(precisions) : nullptr};
}

template class PackedDensity<double>;
template class PackedDensity<float>;

}  // namespace mixscout
