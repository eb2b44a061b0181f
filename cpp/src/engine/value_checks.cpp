#include "engine/value_checks.hpp"

#include <algorithm>
#include <cmath>

#include "base/require.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

/// What is wrong with an invalid value.
std::string fault_in(double value, Domain domain) {
  if (std::isnan(value)) return "NaN, which this estimator does not accept,";
  if (std::isinf(value)) return "infinity";
  if (domain.values == Values::levels) {
    return join("a value (", value, ") that is no code from 0 to ", domain.n_levels - 1);
  }
  if (domain.values == Values::counts) {
    if (value < 0) return join("a negative count (", value, ")");
    if (value != std::floor(value)) return join("a fractional count (", value, ")");
  }
  if (domain.values == Values::times && value < 0) return join("a negative time (", value, ")");
  return join("a value too large (", value, "; the limit is ", valid_values(domain).max_magnitude,
              ")");
}

template <class T>
const T* pointer_or_null(std::span<const T> array) {
  return array.empty() ? nullptr : array.data();
}

}  // namespace

void check_limits(Index n_components, Index n_columns) {
  require(n_columns <= kMaxColumns, "X has ", n_columns, " columns; the limit is ", kMaxColumns);
  require(n_components <= kMaxComponents, n_components, " components were asked for; the limit is ",
          kMaxComponents);
}

void check_matrix_limit(Index n_components, Index n_columns, CovarianceModel model) {
  check_limits(n_components, n_columns);
  require(n_components <= most_components(n_columns, model), n_components, " components of ",
          n_columns, " columns are past the limit of ", kMaxCovarianceCells,
          model.has_factors() ? " on components * columns * factors"
                              : " on components * columns^2, which binds full matrices only");
}

Index most_components(Index n_columns, CovarianceModel model) {
  const Index width = model.has_factors() ? model.n_factors : (model.is_diagonal() ? 1 : n_columns);
  return std::min(kMaxComponents, kMaxCovarianceCells / std::max<Index>(n_columns * width, 1));
}

kernels::ValidValues valid_values(Domain domain) {
  const double greatest = domain.values == Values::levels ? static_cast<double>(domain.n_levels - 1)
                          : domain.values == Values::counts ? kMaxCount
                                                            : kMaxMagnitude;
  return {.max_magnitude = greatest,
          .non_negative = domain.values != Values::real,
          .whole = domain.values == Values::counts || domain.values == Values::levels};
}

kernels::Rows rows_of(const Samples& samples) {
  return {.values = samples.values,
          .is_float32 = samples.is_float32,
          .rows = samples.rows,
          .columns = samples.columns,
          .row_stride = samples.row_stride,
          .column_stride = samples.column_stride,
          .first_row = samples.first_row,
          .weights = pointer_or_null(samples.weights),
          .labels = pointer_or_null(samples.labels),
          .start_labels = pointer_or_null(samples.start_labels),
          .start_responsibilities = pointer_or_null(samples.start_responsibilities)};
}

void check_shape(const Samples& samples) {
  require(samples.columns > 0, "X has no columns");
  require(samples.rows == 0 || (samples.rows > 0 && samples.values != nullptr), "X has no values");
  check_limits(1, samples.columns);
  const auto check_length = [&](auto array, const char* name) {
    require(array.empty() || std::ssize(array) == samples.rows, "there are ", array.size(), " ",
            name, " for ", samples.rows, " rows");
  };
  check_length(samples.weights, "weights");
  check_length(samples.labels, "labels");
  check_length(samples.start_labels, "starting labels");
}

bool check_values(const Samples& samples, Index begin, Index end,
                  const std::vector<Domain>& domains, bool allow_missing) {
  require(domains.size() == 1 || std::ssize(domains) == samples.columns, "X has ", samples.columns,
          " columns, but the model has ", domains.size());
  const std::size_t step = domains.size() == 1 ? 0 : 1;
  std::vector<kernels::ValidValues> valids(domains.size());
  std::ranges::transform(domains, valids.begin(), valid_values);
  bool has_missing = false;
  for (Index row = begin; row < end; ++row) {
    for (Index column = 0; column < samples.columns; ++column) {
      const double value = samples(row, column);
      const kernels::ValidValues& valid = valids[step * column];
      if (value >= (valid.non_negative ? 0 : -valid.max_magnitude) &&
          value <= valid.max_magnitude && (!valid.whole || value == std::floor(value))) {
        continue;
      }
      has_missing = true;
      if (std::isnan(value) && allow_missing) continue;
      const Index global_row = samples.first_row + row;
      throw DataError(join(value < 0 && valid.non_negative ? "Negative values in data: " : "",
                           "X contains ", fault_in(value, domains[step * column]), " at row ",
                           global_row, ", column ", column),
                      global_row, column);
    }
  }
  return has_missing;
}

void check_all_values(const Samples& samples, const std::vector<Domain>& domains,
                      bool allow_missing, Runtime& runtime) {
  check_shape(samples);
  const Index block = (Index{1} << 22) / samples.columns;
  for (Index begin = 0; begin < samples.rows; begin += block) {
    runtime.poll();
    check_values(samples, begin, std::min(begin + block, samples.rows), domains, allow_missing);
  }
}

double check_weights_and_labels(const Samples& samples) {
  double total = samples.weights.empty() ? static_cast<double>(samples.rows) : 0;
  for (Index row = 0; row < std::ssize(samples.weights); ++row) {
    const double weight = samples.weights[row];
    if (!(weight >= 0 && weight <= kMaxWeight)) {
      throw DataError(
          join("sample_weight is ", weight < 0 ? "negative (" : "invalid (", weight, ") at row ",
               samples.first_row + row, "; weights run from 0 to ", kMaxWeight),
          samples.first_row + row, -1);
    }
    total += weight;
  }
  for (Index row = 0; row < std::ssize(samples.labels); ++row) {
    const std::int64_t label = samples.labels[row];
    if (label < kNoLabel || label >= kMaxComponents) {
      throw DataError(join("the label at row ", samples.first_row + row, " is ", label,
                           "; labels run from -1 to the limit of ", kMaxComponents - 1),
                      samples.first_row + row, -1);
    }
  }
  return total;
}

void check_start(const Samples& samples, Index k) {
  const std::span<const double> shares = samples.start_responsibilities;
  require(shares.empty() || std::ssize(shares) == samples.rows * k,
          "init_params needs one responsibility for each row and each of the ", k, " components");
  const auto refuse = [&](Index row, const std::string& fault) {
    throw DataError(join("init_params at row ", samples.first_row + row, ": ", fault),
                    samples.first_row + row, -1);
  };
  for (Index row = 0; row < std::ssize(shares) / k; ++row) {
    const Eigen::Map<const Vector> own(&shares[row * k], k);
    if (!own.allFinite() || own.minCoeff() < 0 || own.maxCoeff() == 0) {
      refuse(row, "responsibilities must be finite, not negative and not all 0");
    }
  }
  for (Index row = 0; row < std::ssize(samples.start_labels); ++row) {
    const std::int64_t label = samples.start_labels[row];
    if (label < kNoLabel || label >= k)
      refuse(row, join("label ", label, " is not from -1 to ", k - 1));
  }
}

}  // namespace mixscout
