#include "model/projector.hpp"

#include <utility>

#include "base/require.hpp"
#include "kernels/interface.hpp"

namespace mixscout {

Projector::Projector(Projection projection, Index n_columns)
    : projection_(std::move(projection)), imputer_(projection_.whole) {
  const Matrix& axes = projection_.axes;
  require(projection_.whole.n_components() == 1 && projection_.whole.n_columns() == n_columns &&
              axes.rows() == n_columns && axes.cols() > 0 && is_moderate(axes, 1e150),
          "the projection needs one component and finite axes, on the informative columns");
}

Matrix Projector::centred(Matrix rows) const {
  Control alone;
  alone.n_threads = 1;
  if (rows.hasNaN()) rows = imputer_.impute(rows, alone);
  rows.rowwise() -= projection_.whole.means.row(0);
  return rows;
}

Matrix Projector::operator()(Matrix rows) const {
  constexpr double kFarthest = 1e50;
  const Matrix& axes = projection_.axes;
  rows = centred(std::move(rows));
  Matrix points(rows.rows(), axes.cols());
  for (Index row = 0; row < rows.rows(); ++row) {
    kernels::active().combine_rows(axes.data(), axes.rows(), axes.cols(), &rows(row, 0),
                                   &points(row, 0));
  }
  return points.cwiseMin(kFarthest).cwiseMax(-kFarthest);
}

}  // namespace mixscout
