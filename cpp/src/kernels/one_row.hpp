// One row against all classes, for a procedure that cannot wait for a tile of rows.
#pragma once

#include "kernels/simd.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

/// Sets out[i] to the sum over a < depth of term(a, read), where read(array) gives array[i]. The
/// last vector overlaps the one before it, so nothing needs padding.
template <class Term>
MIXSCOUT_INLINE void sum_terms(Size width, Size depth, double* out, Term&& term) {
  constexpr Size kWidth = kLanes<double>;
  for (Size i = 0; width < kWidth && i < width; ++i) {
    double sum = 0;
    for (Size a = 0; a < depth; ++a) sum += term(a, [&](const double* array) { return array[i]; });
    out[i] = sum;
  }
  for (Size start = 0; width >= kWidth && start < width; start += kWidth) {
    const Size i = at_most(start, width - kWidth);
    Pack<double> sum = {};
    for (Size a = 0; a < depth; ++a)
      sum += term(a, [&](const double* array) { return load(array + i); });
    store(out + i, sum);
  }
}

inline void combine_rows(const double* matrix, Size depth, Size width, const double* x,
                         double* out) {
  sum_terms(width, depth, out,
            [&](Size a, auto read) { return x[a] * read(matrix + (a * width)); });
}

inline void gap_products(const double* x, const double* xs, const double* y, const double* ys,
                         Size depth, Size width, double* out) {
  sum_terms(width, depth, out, [&](Size a, auto read) {
    return (x[a] - read(xs + (a * width))) * (y[a] - read(ys + (a * width)));
  });
}

}  // namespace mixscout::kernels::MIXSCOUT_ISA
