// Applying several models to the same rows, a block at a time.
#pragma once

#include <algorithm>
#include <vector>

#include "base/runtime.hpp"
#include "mixscout/samples.hpp"

namespace mixscout::classifier {

/// For calls inside a parallel loop.
inline const Control& one_thread() {
  static const Control kControl{.n_threads = 1, .poll = {}, .on_iteration = {}, .max_time = {}};
  return kControl;
}

/// Calls body(first, block) in parallel, with copies of these columns of consecutive rows.
template <class Body>
void for_each_block(const Samples& samples, const std::vector<Index>& columns, Runtime& runtime,
                    Body body) {
  constexpr Index kBlockRows = 1024;
  runtime.parallel_for((samples.rows + kBlockRows - 1) / kBlockRows, [&](Index index) {
    runtime.poll();
    const Index first = index * kBlockRows;
    Matrix block(std::min(kBlockRows, samples.rows - first), std::ssize(columns));
    for (Index i = 0; i < block.rows(); ++i) {
      for (Index a = 0; a < block.cols(); ++a) block(i, a) = samples(first + i, columns[a]);
    }
    body(first, block);
  });
}

}  // namespace mixscout::classifier
