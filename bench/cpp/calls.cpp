// Times one call through the public headers, on the data and options that bench/native.py gives.
// Prints the seconds of the fastest repeat, then the first rows of the answer.
#include <chrono>
#include <iostream>
#include <limits>

#include "job.hpp"
#include "mixscout/mixscout.hpp"
#include "mixscout/sequential.hpp"

namespace {

namespace ms = mixscout;
using bench::Job;

constexpr double kBudgetSeconds = 0.04;

// The result of the last repeat.
template <class Call>
auto timed(const Call& call) {
  using Seconds = std::chrono::duration<double>;
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + Seconds(kBudgetSeconds);
  double best = std::numeric_limits<double>::infinity();
  while (true) {
    const auto began = Clock::now();
    auto result = call();
    const auto ended = Clock::now();
    best = std::min(best, Seconds(ended - began).count());
    if (ended >= deadline) {
      std::cout << best << '\n';
      return result;
    }
  }
}

template <class Answer>
void print(const Job& job, const Answer& answer) {
  std::cout << answer.topRows(std::min(answer.rows(), job.number("answer_rows"))) << '\n';
}

// `fit` returns a predictor. A fit labels its rows, as it does in Python.
template <class Fit>
void run(const Job& job, const Fit& fit) {
  const ms::Samples rows = job.rows();
  const ms::Control control = job.control();
  if (job.is("call", "fit") || job.is("call", "default_fit")) {
    return print(job, timed([&] { return fit().predict(rows, control); }));
  }
  const auto predictor = fit();
  const auto time_if_called = [&](const char* name, auto method) {
    if (job.is("call", name)) {
      print(job, timed([&] { return (predictor.*method)(rows, control); }));
    }
  };
  using Predictor = std::remove_const_t<decltype(predictor)>;
  time_if_called("predict", &Predictor::predict);
  if constexpr (requires { &Predictor::transform; }) {
    time_if_called("transform", &Predictor::transform);
  } else {
    time_if_called("predict_proba", &Predictor::predict_proba);
  }
  if constexpr (requires { &Predictor::impute; }) {
    time_if_called("score_samples", &Predictor::score_samples);
    time_if_called("impute", &Predictor::impute);
  }
}

ms::MixtureOptions mixture_options(const Job& job) {
  ms::MixtureOptions options;
  const ms::Matrix means = job.matrix("means");
  options.n_components = means.rows();
  if (job.is("kind", "poisson") || job.is("kind", "exponential")) {
    options.family = job.is("kind", "poisson") ? ms::Family::poisson : ms::Family::exponential;
  } else {
    options.covariance_models = {ms::CovarianceModel::parse(job.text("kind"))};
  }
  if (job.is("call", "default_fit")) {
    return options;
  }
  options.algorithm = job.choice<ms::Algorithm>(
      "variant",
      {{"em", ms::Algorithm::em}, {"sem", ms::Algorithm::sem}, {"cem", ms::Algorithm::cem}});
  options.polish = false;
  options.tol = 0;
  options.max_iter = job.number("steps");
  options.start.weights = bench::read_matrix("weights", 1);
  options.start.means = means;
  const ms::Matrix precisions = job.matrix("precisions");
  for (ms::Index first = 0; first < precisions.rows(); first += means.cols()) {
    const ms::Matrix block = precisions.middleRows(first, means.cols());
    options.start.precisions.push_back(
        options.covariance_models[0].is_diagonal() ? ms::Matrix(block.diagonal()) : block);
    options.reg_covar = 0;
  }
  return options;
}

void run_mixture(const Job& job) {
  const ms::MixtureOptions options = mixture_options(job);
  const ms::Control control = job.control();
  const auto fit = [&] { return ms::fit_mixture(job.training(), options, control); };
  if (job.is("call", "sample")) {
    const ms::Mixture mixture = fit().mixture;
    print(job, timed([&] { return ms::sample(mixture, job.rows().rows, 0, control); }).values);
  } else if (job.is("call", "partial_fit")) {
    ms::Stream stream;
    stream.options = options;
    stream.summary = fit();
    timed([&] {
      stream = ms::partial_fit(std::move(stream), job.rows(), control);
      return stream.n_chunks;
    });
    print(job, stream.summary.mixture.means);
  } else {
    run(job, [&] { return ms::Predictor(fit().mixture); });
  }
}

void run_clustering(const Job& job) {
  ms::ClusteringOptions options;
  options.mixture = mixture_options(job);
  options.n_clusters = options.mixture.n_components;
  run(job, [&] {
    const auto summary = ms::fit_clustering(job.training(), options, job.control());
    return ms::Predictor(summary.mixture.mixture, summary.grouping);
  });
}

void run_classifier(const Job& job) {
  const ms::ClassifierOptions options{mixture_options(job), 0, ms::Proportions::all};
  run(job,
      [&] { return ms::Classifier(ms::fit_classifier(job.training(), options, job.control())); });
}

void run_sequential(const Job& job) {
  ms::SequentialOptions options;
  options.consolidate = false;
  run(job, [&] {
    const auto summary = ms::fit_sequential(job.training(), options, job.control());
    return ms::Predictor(summary.mixture, summary.grouping);
  });
}

void run_kmeans(const Job& job) {
  ms::KMeansOptions options;
  options.init = job.matrix("means");
  options.n_clusters = options.init.rows();
  options.metric =
      job.choice<ms::Metric>("variant", {{"mahalanobis", ms::Metric::mahalanobis},
                                         {"weighted_euclidean", ms::Metric::weighted_euclidean},
                                         {"weighted_cityblock", ms::Metric::weighted_cityblock}});
  options.full_metric = true;
  options.per_cluster = job.is("per_cluster", "1");
  options.max_iter = job.number("steps");
  options.tol = 0;
  run(job, [&] {
    return ms::KMeansPredictor(ms::fit_kmeans(job.training(), options, job.control()).model);
  });
}

}  // namespace

int main(int argc, char** argv) {
  std::cout.precision(std::numeric_limits<double>::max_digits10);
  const Job job({argv + 1, argv + argc});
  job.choice<void (*)(const Job&)>("estimator", {{"mixture", run_mixture},
                                                 {"clustering", run_clustering},
                                                 {"classifier", run_classifier},
                                                 {"sequential", run_sequential},
                                                 {"kmeans", run_kmeans}})(job);
}
