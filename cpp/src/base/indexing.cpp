#include "base/indexing.hpp"

#include <numeric>

namespace mixscout {

std::vector<Index> first_indices(Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

// Eigen's indexed views copy the indices for every row or column that they evaluate.
Vector take(const Vector& values, const std::vector<Index>& indices) {
  Vector taken(std::ssize(indices));
  for (Index i = 0; i < taken.size(); ++i) taken[i] = values[indices[i]];
  return taken;
}

Matrix take_columns(const Matrix& values, const std::vector<Index>& indices) {
  Matrix taken(values.rows(), std::ssize(indices));
  for (Index row = 0; row < taken.rows(); ++row) {
    for (Index i = 0; i < taken.cols(); ++i) taken(row, i) = values(row, indices[i]);
  }
  return taken;
}

Matrix take_rows(const Matrix& values, const std::vector<Index>& indices) {
  Matrix taken(std::ssize(indices), values.cols());
  for (Index i = 0; i < taken.rows(); ++i) taken.row(i) = values.row(indices[i]);
  return taken;
}

}  // namespace mixscout
