// A request's parameters, laid out as the kernels read them.
#pragma once

#include <vector>

#include "kernels/interface.hpp"
#include "mixscout/pass.hpp"

namespace mixscout {

/// It may point into the request, which must outlive it.
template <class T>
class PackedDensity {
 public:
  PackedDensity(const PassRequest& request, Index n_data_columns, bool handles_missing);
  PackedDensity(const PackedDensity&) = delete;
  PackedDensity& operator=(const PackedDensity&) = delete;

  [[nodiscard]] const kernels::Plan<T>& plan() const { return plan_; }

 private:
  const T* borrow(const double* values, Index size);
  const T* copy(const double* values, Index size);
  void add_missing_tables(const Density& density, const Matrix& factors);

  kernels::Plan<T> plan_{};
  std::vector<std::vector<T>> arrays_;
  std::vector<int> slots_;
  std::vector<std::uint8_t> removed_;
};

/// Throws std::invalid_argument unless the request's arrays fit each other and the data.
void check_request(const PassRequest& request, Index n_data_columns);

/// log x!, without the data race of std::lgamma.
double log_factorial(double x);

}  // namespace mixscout
