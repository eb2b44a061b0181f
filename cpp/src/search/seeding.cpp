#include "search/seeding.hpp"

#include "data/seeds.hpp"
#include "engine/compiled_pass.hpp"

namespace mixscout {
namespace {

void run_lloyd(const Matrix& points, const Vector& weights, Seeds& seeds, Runtime& runtime) {
  PassRequest request;
  request.assignment = Assignment::nearest;
  request.order = MomentOrder::means;
  Density& density = request.density;
  density.form = DensityForm::diagonal;
  density.centres = seeds.centres;
  density.offsets = Vector::Zero(seeds.centres.rows());
  density.factors = Matrix::Ones(seeds.centres.rows(), seeds.centres.cols());
  Samples samples(points);
  samples.weights = {weights.data(), weights.data() + weights.size()};
  Labels before;
  for (int step = 0; step < 100 && (step < 2 || before != seeds.nearest); ++step) {
    before = seeds.nearest;
    const Statistics statistics =
        run_pass(samples, request, runtime, {.labels = seeds.nearest.data()});
    for (Index j = 0; j < density.centres.rows(); ++j)
      density.centres.row(j) = statistics.components[j].mean;
  }
}

}  // namespace

Matrix stabilised_values(const Setting& setting, const Matrix& values) {
  const Profile& profile = setting.profile();
  if (setting.options.family == Family::gaussian) {
    return (values.rowwise() - profile.centre.transpose()) *
           profile.scale.cwiseInverse().asDiagonal();
  }
  const FamilyRules& rules = setting.rules();
  Matrix stabilised(values.rows(), values.cols());
  for (Index a = 0; a < values.cols(); ++a) {
    const double floor = setting.regulariser.floor[a];
    const double centre = rules.stabilised(profile.centre[a] + floor);
    stabilised.col(a) =
        values.col(a).unaryExpr([&](double x) { return rules.stabilised(x + floor) - centre; });
  }
  return stabilised;
}

Mixture blank_with_classes(const Setting& setting, CovarianceModel model, Index k) {
  Mixture mixture = setting.blank(model);
  if (setting.n_classes == 0) return mixture;
  mixture.classes = Labels::Constant(k, kNoLabel);
  for (Index c = 0; c < setting.n_classes; ++c) mixture.classes[c] = c;
  return mixture;
}

Seeder::Seeder(const Problem& problem)
    : problem_(problem),
      points_(stabilised_values(problem.setting(), problem.table()->values)),
      class_centres_(Matrix::Zero(problem.setting().n_classes, points_.cols())) {
  points_ = points_.array().isNaN().select(0, points_.cwiseMin(1e50).cwiseMax(-1e50));
  const Table& table = *problem.table();
  Vector masses = Vector::Zero(class_centres_.rows());
  for (Index row = 0; row < table.labels.size(); ++row) {
    if (const std::int64_t label = table.labels[row]; label != kNoLabel) {
      masses[label] += table.weights[row];
      class_centres_.row(label) +=
          table.weights[row] / masses[label] * (points_.row(row) - class_centres_.row(label));
    }
  }
}

Fit Seeder::seed(CovarianceModel model, Index k, Seeding seeding, Random& random,
                 const Matrix& proposed) const {
  const Setting& setting = problem_.setting();
  const Table& table = *problem_.table();
  Fit fit;
  if (seeding == Seeding::uniform || seeding == Seeding::random) {
    fit.mixture = blank_with_classes(setting, model, k);
    fit.statistics = problem_.starting_statistics(fit.mixture, k, {}, {}, random.key());
    return fit;
  }
  Matrix fixed = class_centres_;
  if (proposed.rows() > 0) {
    fixed.conservativeResize(fixed.rows() + proposed.rows(), Eigen::NoChange);
    fixed.bottomRows(proposed.rows()) = stabilised_values(setting, proposed);
  }
  // Spheres are round in the data's own units.
  Vector units = Vector::Ones(points_.cols());
  if (model.shape == Constraint::identity)
    units = setting.profile().scale / setting.profile().scale.maxCoeff();
  const Matrix points = points_ * units.asDiagonal();
  Seeds seeds = choose_seeds(points, table.weights, k, random, seeding != Seeding::random_from_data,
                             fixed * units.asDiagonal());
  if (seeding == Seeding::kmeans) run_lloyd(points, table.weights, seeds, problem_.runtime());
  // Rows that differ only in what is missing have one point, so there may be too few seeds.
  const Index count = std::min(k, std::max(seeds.centres.rows(), setting.least_k));
  fit.mixture = blank_with_classes(setting, model, count);
  if (table.labels.size() > 0)
    seeds.nearest = (table.labels.array() >= 0).select(table.labels, seeds.nearest);
  fit.statistics = problem_.starting_statistics(fit.mixture, count, seeds.nearest);
  return fit;
}

}  // namespace mixscout
