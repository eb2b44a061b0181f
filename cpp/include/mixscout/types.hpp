// The matrix aliases and the error type that every other header uses.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "mixscout/export.hpp"

namespace mixscout {

using Index = Eigen::Index;

// DontAlign lets these cross into a program that was compiled for another instruction set.
using Vector = Eigen::Matrix<double, Eigen::Dynamic, 1, Eigen::DontAlign>;
using Matrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor | Eigen::DontAlign>;
using Labels = Eigen::Matrix<std::int64_t, Eigen::Dynamic, 1, Eigen::DontAlign>;
using Mask = Eigen::Matrix<bool, Eigen::Dynamic, 1, Eigen::DontAlign>;

/// The label of an unlabelled row, and the prediction for a row of the noise component.
inline constexpr std::int64_t kNoLabel = -1;

/// A fault at a known place in the data. Every other bad argument is a std::invalid_argument.
class MIXSCOUT_EXPORT DataError : public std::invalid_argument {
 public:
  DataError(const std::string& message, Index at_row, Index at_column)
      : std::invalid_argument(message), row(at_row), column(at_column) {}

  Index row;     ///< Counted from zero over all chunks; -1 if a whole column is at fault.
  Index column;  ///< -1 if the fault is in a row's weight or label.
};

}  // namespace mixscout
