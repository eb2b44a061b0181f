#include "search/seeding.hpp"

#include "data/seeds.hpp"
#include "engine/compiled_pass.hpp"

namespace mixscout {
namespace {

void run_lloyd(const Matrix& points, const Vector& weights, int most_steps, Seeds& seeds,
               Runtime& runtime) {
  PassSpec request;
  request.assignment = Assignment::nearest;
  request.order = MomentOrder::means;
  request.density = euclidean_density(seeds.centres);
  Density& density = request.density;
  // Rounded data is full of ties. This gives them to the earlier seed, whatever the rounding
  // errors.
  density.offsets += Vector::LinSpaced(seeds.centres.rows(), 0, -1e-7);
  Samples samples(points);
  samples.weights = {weights.data(), weights.data() + weights.size()};
  Labels before;
  for (int step = 0; step < most_steps && (step < 2 || before != seeds.nearest); ++step) {
    before = seeds.nearest;
    const Statistics statistics =
        run_pass(samples, request, runtime, {.labels = seeds.nearest.data()});
    for (Index j = 0; j < density.centres.rows(); ++j)
      density.centres.row(j) = statistics.components[j].mean;
  }
}

}  // namespace

Statistics starting_statistics(const Plan& plan, const RowSet& rows, const Mixture& blank, Index k,
                               std::optional<std::uint64_t> draw_key) {
  EStep step{.assignment = draw_key ? Assignment::drawn : Assignment::soft,
             .draw_key = draw_key.value_or(0),
             .order = MomentOrder::means};
  Matrix pivots = plan.profile().centre.transpose().replicate(k, 1);
  // A pivot that is not exactly a fill value would leave it a scatter of rounding errors.
  for (int pass = 0; pass < (plan.profile().has_fill_values ? 2 : 1); ++pass) {
    const Statistics rough = starting_e_step(rows, plan.objective, blank, pivots, step);
    for (Index j = 0; j < k; ++j) pivots.row(j) = rough.components[j].mean;
  }
  step.order.reset();
  step.redraws_undersized = draw_key && plan.objective.criterion == Criterion::none;
  return starting_e_step(rows, plan.objective, blank, std::move(pivots), step);
}

Seeder::Seeder(const Plan& plan, const RowSet& rows)
    : plan_(plan),
      rows_(rows),
      points_(embedded(plan.family, rows.table()->values, plan.scales())),
      class_centres_(Matrix::Zero(plan.n_classes, points_.cols())) {
  points_ = points_.array().isNaN().select(0, points_.cwiseMin(1e50).cwiseMax(-1e50));
  const Table& table = *rows.table();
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
  const Table& table = *rows_.table();
  Fit fit;
  if (seeding == Seeding::uniform || seeding == Seeding::random) {
    fit.mixture = plan_.blank(model, k);
    fit.statistics = starting_statistics(plan_, rows_, fit.mixture, k, random.key());
    return fit;
  }
  Matrix fixed = class_centres_;
  if (const Matrix& centres = proposed.rows() > 0 ? proposed : plan_.known_seeds;
      centres.rows() > 0) {
    fixed.conservativeResize(fixed.rows() + centres.rows(), Eigen::NoChange);
    fixed.bottomRows(centres.rows()) = embedded(plan_.family, centres, plan_.scales());
  }
  // Spheres are round in the data's own units.
  Vector units = Vector::Ones(points_.cols());
  if (model.shape == Constraint::identity)
    units = plan_.profile().scale / plan_.profile().scale.maxCoeff();
  const Matrix points = points_ * units.asDiagonal();
  Seeds seeds = choose_seeds(points, table.weights, k, random, seeding != Seeding::random_from_data,
                             fixed * units.asDiagonal());
  if (seeding == Seeding::kmeans)
    run_lloyd(points, table.weights, plan_.search.seeds.most_lloyd_steps, seeds, rows_.runtime());
  // Rows that differ only in what is missing have one point, so there may be too few seeds.
  const Index count = std::min(k, std::max(seeds.centres.rows(), plan_.least_k));
  fit.mixture = plan_.blank(model, count);
  if (table.labels.size() > 0)
    seeds.nearest = (table.labels.array() >= 0).select(table.labels, seeds.nearest);
  fit.statistics =
      starting_statistics(plan_, rows_.with_start_labels(seeds.nearest), fit.mixture, count);
  return fit;
}

}  // namespace mixscout
