#include "estimators/classifier/normal_classes.hpp"

#include <algorithm>

#include "base/covariance.hpp"
#include "estimators/classifier/blocks.hpp"
#include "model/mixture_density.hpp"

namespace mixscout::classifier {
namespace {

/// The weight of the local variances in the pooled covariance.
constexpr double kLocalRows = 1;
/// The weight of a class that has no rows.
constexpr double kAbsent = 1e-100;

PassSpec distance_request(const Mixture& normal) {
  PassSpec request;
  request.density = density_of(normal);
  Vector& offsets = request.density.offsets;
  const Vector peaks = offsets;
  for (Index j = 0; j < peaks.size(); ++j) {
    offsets[j] -= (normal.classes.array() == normal.classes[j]).select(peaks, peaks[j]).maxCoeff();
  }
  request.density.background = Background::none;
  request.assignment = Assignment::nearest;
  request.order = MomentOrder::none;
  return request;
}

}  // namespace

Mixture normal_classes(const std::vector<Moments>& classes, const ColumnVariances& variances,
                       const Regularisation& regularisation) {
  const Index k = std::ssize(classes);
  const bool is_shared = regularisation.pooled_rows == Regularisation::kShared;
  const bool diagonal =
      regularisation.diagonal == 1 || Covariance(classes[0].scatter).is_diagonal();
  const auto freedom_of = [](const Moments& moments) { return std::max(moments.mass - 1, 0.0); };

  Matrix pooled = 0 * Covariance(classes[0].scatter)
                          .in_form(diagonal ? Covariance::Form::diagonal : Covariance::Form::full);
  add_to_diagonal(pooled, kLocalRows * variances.local);
  double freedom = kLocalRows;
  for (const Moments& moments : classes) {
    pooled += Covariance(moments.scatter)
                  .in_form(diagonal ? Covariance::Form::diagonal : Covariance::Form::full);
    freedom += freedom_of(moments);
  }
  pooled /= freedom;

  Mixture mixture;
  mixture.model =
      CovarianceModel::parse(is_shared ? (diagonal ? "EEI" : "EEE") : (diagonal ? "VVI" : "VVV"));
  mixture.weights.resize(k);
  mixture.means.resize(k, pooled.rows());
  mixture.classes = Labels::LinSpaced(k, 0, k - 1);
  const Moments& largest = *std::ranges::max_element(classes, {}, &Moments::mass);
  for (Index c = 0; c < k; ++c) {
    const Moments& moments = classes[c];
    mixture.weights[c] = moments.mass > 0 ? 1 : kAbsent;
    mixture.means.row(c) = moments.mass > 0 ? moments.mean : largest.mean;
    Matrix covariance = pooled;
    if (!is_shared) {
      covariance = (Covariance(moments.scatter)
                        .in_form(diagonal ? Covariance::Form::diagonal : Covariance::Form::full) +
                    (regularisation.pooled_rows * pooled)) /
                   (freedom_of(moments) + regularisation.pooled_rows);
    }
    const Vector own = Covariance(covariance).variances();
    covariance *= 1 - regularisation.diagonal;
    add_to_diagonal(covariance, (regularisation.diagonal * own) +
                                    (regularisation.blur * variances.total) + variances.rounding);
    mixture.covariances.push_back(std::move(covariance));
  }
  mixture.weights /= mixture.weights.sum();
  return mixture;
}

Distances::Distances(const Mixture& normal)
    : imputer_(normal), request_(distance_request(normal)), pass_(request_, normal.n_columns()) {}

Vector Distances::operator()(const Matrix& rows, const Labels& labels) const {
  Runtime runtime(one_thread());
  // A gap at its conditional mean adds nothing to the distance.
  const Matrix completed = rows.hasNaN() ? imputer_.impute(rows, one_thread()) : Matrix();
  Samples samples(completed.size() > 0 ? completed : rows);
  samples.labels = {labels.data(), labels.data() + labels.size()};
  Vector halves(rows.rows());
  pass_.run(samples, runtime, {.log_densities = halves.data()});
  return (-2 * halves).cwiseMax(0);
}

Vector Distances::log_per_column(const Matrix& rows, const Labels& labels) const {
  // Nearer than this, distances show only the ties among the values.
  constexpr double kNearest = 1e-3;
  constexpr double kFarthest = 1e100;
  const Vector counts = (!rows.array().isNaN()).rowwise().count().cast<double>();
  const Vector means = (*this)(rows, labels).cwiseQuotient(counts.cwiseMax(1));
  return (counts.array() > 0).select(means.array().max(kNearest).min(kFarthest).log(), 0);
}

}  // namespace mixscout::classifier
