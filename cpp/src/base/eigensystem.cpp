#include "base/eigensystem.hpp"

#include <Eigen/Eigenvalues>

namespace mixscout {

Eigensystem eigensystem(const Matrix& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

}  // namespace mixscout
