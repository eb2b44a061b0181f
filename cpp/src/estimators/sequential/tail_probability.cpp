#include <algorithm>
#include <cmath>

#include "base/covariance.hpp"
#include "base/indexing.hpp"
#include "base/large_array.hpp"
#include "base/require.hpp"
#include "engine/compiled_pass.hpp"
#include "engine/value_checks.hpp"
#include "estimators/classifier/tail_law.hpp"
#include "mixscout/limits.hpp"

namespace mixscout {
namespace {

/// The informative columns, once the fields are known to fit each other.
std::vector<Index> checked_columns(const NormalClasses& classes) {
  const Index d = classes.means.cols();
  require(classes.means.size() > 0 && classes.means.allFinite() &&
              classes.sizes.size() == classes.means.rows() && classes.sizes.allFinite() &&
              classes.sizes.minCoeff() > 0,
          "the classes need finite means, each with a positive size");
  check_matrix_limit(classes.means.rows(), d);
  require(classes.covariance.rows() == d && classes.covariance.cols() == d &&
              classes.covariance.allFinite() && classes.covariance.diagonal().minCoeff() > 0,
          "the classes need a finite covariance that fits their means");
  const std::vector<Index>& given = classes.informative_columns;
  require(std::ranges::all_of(given, [&](Index a) { return a >= 0 && a < d; }),
          "the informative columns must be columns of the means");
  std::vector<Index> columns = given.empty() ? first_indices(d) : given;
  require(classes.degrees_of_freedom >= static_cast<double>(columns.size()) &&
              std::isfinite(classes.degrees_of_freedom),
          "the covariance needs a degree of freedom for each informative column");
  return columns;
}

/// A row's score is minus half its least squared distance.
PassSpec distance_request(const NormalClasses& classes, const std::vector<Index>& columns) {
  PassSpec request;
  request.assignment = Assignment::nearest;
  request.order = MomentOrder::none;
  request.allow_missing = false;
  Density& density = request.density;
  density.form = DensityForm::shared;
  density.columns = classes.informative_columns;
  density.centres = take_columns(classes.means, columns);
  density.origin = density.centres.row(0);
  density.offsets = Vector::Zero(classes.sizes.size());
  density.scales = classes.sizes.array() / (classes.sizes.array() + 1);
  density.factors = Covariance(Covariance(classes.covariance).restricted(columns)).whitener();
  return request;
}

}  // namespace

struct TailProbability::Compiled {
  Compiled(const NormalClasses& classes, const std::vector<Index>& columns)
      : request(distance_request(classes, columns)),
        pass(request, classes.means.cols()),
        law(classes.distribution, std::ssize(columns), classes.degrees_of_freedom) {}

  PassSpec request;
  CompiledPass pass;
  classifier::TailLaw law;
};

TailProbability::TailProbability(const NormalClasses& classes)
    : compiled_(std::make_shared<Compiled>(classes, checked_columns(classes))) {}

Vector TailProbability::operator()(const Samples& samples, const Control& control) const {
  constexpr Index kBlockRows = 4096;
  Runtime runtime(control);
  if (!compiled_->request.density.columns.empty())
    check_all_values(samples, {Domain()}, false, runtime);
  auto tails = large_array<Vector>(samples.rows, 1);
  compiled_->pass.run(samples, runtime, {.log_densities = tails.data()});
  runtime.parallel_for((samples.rows + kBlockRows - 1) / kBlockRows, [&](Index block) {
    const Index first = block * kBlockRows;
    for (double& value : tails.segment(first, std::min(kBlockRows, samples.rows - first))) {
      value = compiled_->law.tail(-2 * value);
    }
  });
  return tails;
}

}  // namespace mixscout
