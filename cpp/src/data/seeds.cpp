#include "data/seeds.hpp"

namespace mixscout {

Seeds choose_seeds(const Matrix& points, const Vector& weights, Index count, Random& random,
                   bool spread_out, const Matrix& fixed) {
  const Eigen::MatrixXd by_column = points;
  const Index n = points.rows();
  Seeds seeds{Matrix(count, points.cols()), Labels::Zero(n)};
  Vector nearest = Vector::Constant(n, std::numeric_limits<double>::infinity());
  Vector distances(n);
  Vector chances = weights;
  for (Index j = 0; j < count; ++j) {
    if (j < fixed.rows()) {
      seeds.centres.row(j) = fixed.row(j);
    } else if (const Index row = random.choose(chances); row >= 0) {
      seeds.centres.row(j) = points.row(row);
    } else {
      seeds.centres.conservativeResize(j, Eigen::NoChange);
      break;
    }
    distances.setZero();
    for (Index a = 0; a < points.cols(); ++a) {
      distances.array() += (by_column.col(a).array() - seeds.centres(j, a)).square();
    }
    for (Index row = 0; row < n; ++row) {
      // The margin keeps rounding errors from deciding ties, which rounded data is full of.
      const bool is_nearer = distances[row] * (1 + 1e-9) < nearest[row];
      seeds.nearest[row] = is_nearer ? j : seeds.nearest[row];
      nearest[row] = std::min({nearest[row], distances[row], 1e200});
      chances[row] =
          weights[row] * (spread_out ? nearest[row] : static_cast<double>(nearest[row] > 0));
    }
  }
  return seeds;
}

}  // namespace mixscout
