// Every algorithm of mixscout on made-up rows. It fails unless each finds the three groups.
#include <iostream>
#include <mixscout/mixscout.hpp>
#include <set>

namespace ms = mixscout;

namespace {

constexpr ms::Index kGroups = 3;

void report(const std::string& name, ms::Index n_groups) {
  std::cout << name << ": " << n_groups << " groups\n";
  if (n_groups != kGroups) throw std::runtime_error(name + " missed the groups");
}

ms::Draws draw_groups(ms::Family family, const ms::Matrix& means) {
  ms::Mixture truth;
  truth.family = family;
  truth.weights = ms::Vector{{0.5, 0.3, 0.2}};
  truth.means = means;
  if (family == ms::Family::gaussian) truth.covariances.assign(3, ms::Matrix{{1, 0.6}, {0.6, 1}});
  return ms::sample(truth, /*n_rows=*/1500, /*seed=*/1);
}

void fit_gaussian(const Eigen::MatrixXd& x) {
  const ms::MixtureSummary fit = ms::fit_mixture(x);
  report("Gaussian mixture " + fit.mixture.model.code(), fit.mixture.n_components());

  const ms::Predictor predictor(fit.mixture);
  const Eigen::RowVector2d row(9, std::numeric_limits<double>::quiet_NaN());
  std::cout << "  probabilities of (9, ?): " << predictor.predict_proba(row) << '\n'
            << "  completed: " << predictor.impute(row) << '\n';
}

void measure_errors(const Eigen::MatrixXd& x) {
  const ms::MixtureOptions options;
  const ms::MixtureSummary fit = ms::fit_mixture(x, options);
  const std::vector<ms::Mixture> replicates = ms::bootstrap_mixture(x, fit.mixture, options);
  const ms::Stability refits = ms::stability(x, fit, options, {.n_resamples = 20});
  report("Stable groups", (refits.mean().array() > 0.95).count());
  std::cout << "  weights in a resample: " << replicates[0].weights.transpose() << '\n';
}

void fit_with_known_mean(const Eigen::MatrixXd& x) {
  ms::MixtureOptions options;
  options.start.means = ms::Matrix{{0, 0}};
  options.fixed.means = {0};
  report("One mean known", ms::fit_mixture(x, options).mixture.n_components());
}

void fit_rates(const std::string& name, ms::Family family, const ms::Matrix& means) {
  ms::MixtureOptions options;
  options.family = family;
  report(name, ms::fit_mixture(draw_groups(family, means).values, options).mixture.n_components());
}

void fit_heavy_tails(const Eigen::MatrixXd& x) {
  ms::MixtureOptions options;
  options.family = ms::Family::student;
  report("Student mixture", ms::fit_mixture(x, options).mixture.n_components());
}

void fit_mixed_columns(const ms::Draws& draws) {
  Eigen::MatrixXd x(draws.values.rows(), 3);
  x << draws.values, (draws.labels.array() == 0).cast<double>();
  ms::MixtureOptions options;
  options.family = ms::Family::mixed;
  options.columns = {{ms::Family::gaussian}, {ms::Family::gaussian}, {ms::Family::categorical, 2}};
  report("Mixed columns", ms::fit_mixture(x, options).mixture.n_components());
}

void fit_stream(const Eigen::MatrixXd& x) {
  ms::Stream stream;
  for (ms::Index begin = 0; begin < x.rows(); begin += 500) {
    stream = ms::partial_fit(std::move(stream), x.middleRows(begin, 500));
  }
  report("Online EM", stream.summary.mixture.n_components());
}

void fit_adaptive_kmeans(const Eigen::MatrixXd& x) {
  ms::KMeansOptions options;
  options.n_clusters = kGroups;
  const ms::KMeansModel model = ms::fit_kmeans(x, options).model;
  const Eigen::MatrixXd true_centres{{0, 0}, {9, 0}, {0, 9}};
  const ms::Labels labels = ms::KMeansPredictor(model).predict(true_centres);
  report("Adaptive k-means", std::ssize(std::set(labels.begin(), labels.end())));
  std::cout << "  metric: " << model.metrics()[0].reshaped().transpose() << '\n';
}

void classify(const Eigen::MatrixXd& x, const std::vector<std::int64_t>& labels) {
  ms::Samples samples(x);
  samples.labels = labels;
  const ms::ClassifierSummary fit = ms::fit_classifier(samples);
  report("Mixture classifier", fit.n_known_classes + fit.n_new_classes);

  const ms::SequentialSummary passes = ms::fit_sequential(samples);
  report("Sequential classifier", passes.n_known_classes + passes.n_new_classes);
  std::cout << "  tail probability of row 0: " << ms::TailProbability(passes.classes)(x.row(0))
            << '\n';
}

void tour() {
  const ms::Draws draws = draw_groups(ms::Family::gaussian, ms::Matrix{{0, 0}, {9, 0}, {0, 9}});
  const Eigen::MatrixXd x = draws.values;  // Any layout, of double or float, is read in place.
  fit_gaussian(x);
  measure_errors(x);
  fit_with_known_mean(x);
  fit_heavy_tails(x);
  fit_mixed_columns(draws);
  fit_stream(x);
  fit_adaptive_kmeans(x);
  report("Mixture clustering", ms::fit_clustering(x).n_clusters);

  // A few rows of two groups get a label, and the third group gets none.
  std::vector<std::int64_t> labels(x.rows(), ms::kNoLabel);
  for (ms::Index row = 0; row < 30; ++row) {
    if (draws.labels[row] < 2) labels[row] = draws.labels[row];
  }
  classify(x, labels);

  fit_rates("Poisson mixture", ms::Family::poisson, ms::Matrix{{2, 3}, {20, 3}, {2, 30}});
  fit_rates("Exponential mixture", ms::Family::exponential, ms::Matrix{{1, 1}, {99, 1}, {1, 99}});
}

}  // namespace

int main() {
  try {
    std::cout << "mixscout " << ms::version() << " on " << ms::instruction_set() << '\n';
    tour();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
