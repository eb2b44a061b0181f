// The symmetric eigenproblem, compiled once because Eigen's solver is slow to build.
#pragma once

#include <Eigen/Jacobi>

#include "mixscout/types.hpp"

namespace mixscout {

struct Eigensystem {
  Vector values;   ///< Ascending.
  Matrix vectors;  ///< In columns.
};

Eigensystem eigensystem(const Matrix& symmetric);

}  // namespace mixscout
