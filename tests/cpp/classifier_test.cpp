#include "made_up.hpp"

namespace mixscout::tests {

TEST_CASE("classifier: it counts the classes without labels, none included") {
  for (const std::string kind : {"tied", "poisson"}) {
    const Mixture truth = separated(kind, 4, 3);
    const Draws draws = sample(truth, 800, 1);
    for (const Index n_known : {2, 4}) {
      INFO(kind, " n_known=", n_known);
      const Labels labels = partial_labels(draws.labels, 40, n_known);
      Samples samples(draws.values);
      samples.labels = span_of(labels);
      ClassifierOptions options;
      options.mixture.family = truth.family;
      const ClassifierSummary fit = fit_classifier(samples, options, on_threads(1));
      CHECK(fit.n_known_classes == n_known);
      CHECK(fit.n_new_classes == 4 - n_known);
      const Labels found = Predictor(fit.mixture.mixture, fit.grouping).predict(draws.values);
      CHECK(agreement(found, draws.labels) > 0.999);
      CHECK(((labels.array() == kNoLabel) || (labels.array() == found.array())).all());
      check_close(fit_classifier(samples, options, on_threads(3)).mixture.mixture,
                  fit.mixture.mixture, 0);
    }
  }
}

TEST_CASE("classifier: labels must be there, and leave no class out") {
  const Matrix x = uniform_matrix(30, 2, 1);
  CHECK_REFUSED(fit_classifier(x), "label");
  Labels labels = Labels::Constant(30, kNoLabel);
  Samples samples(x);
  samples.labels = span_of(labels);
  CHECK_REFUSED(fit_classifier(samples), "label");
  labels[0] = 1;
  CHECK_REFUSED(fit_classifier(samples), "class");
  labels[1] = 0;
  ClassifierOptions options;
  options.n_new_classes = -1;
  CHECK_REFUSED(fit_classifier(samples, options), "n_new_classes");
}

}  // namespace mixscout::tests
