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
      const Labels found = Classifier(fit).predict(draws.values);
      CHECK(std::ssize(fit.new_classes) == fit.n_new_classes);
      CHECK(agreement(Predictor(fit.mixture.mixture, fit.grouping).predict(draws.values), found) >
            0.999);
      const Vector tails = Classifier(fit).tail_probability(draws.values);
      CHECK(std::abs(tails.mean() - 0.5) < 0.1);
      CHECK(agreement(found, draws.labels) > 0.999);
      CHECK(((labels.array() == kNoLabel) || (labels.array() == found.array())).all());
      check_close(fit_classifier(samples, options, on_threads(3)).mixture.mixture,
                  fit.mixture.mixture, 0);
    }
  }
}

TEST_CASE("classifier: a fit whose parts do not match is refused") {
  const Draws draws = sample(separated("tied", 2, 3), 200, 1);
  Samples samples(draws.values);
  samples.labels = span_of(draws.labels);
  const ClassifierSummary fit = fit_classifier(samples);
  ClassifierSummary broken = fit;
  broken.committee.offsets = Vector::Zero(3);
  CHECK_REFUSED(Classifier(broken), "offset");
  broken = fit;
  broken.committee.voters[0].shares = Matrix::Ones(5, 2);
  CHECK_REFUSED(Classifier(broken), "voter");
  broken = fit;
  broken.tails = ClassTails{fit.mixture.mixture, {}, {}};
  CHECK_REFUSED(Classifier(broken), "tails");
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
