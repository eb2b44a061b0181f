#include "base/indexing.hpp"
#include "base/large_array.hpp"
#include "base/require.hpp"
#include "engine/value_checks.hpp"
#include "estimators/classifier/blocks.hpp"
#include "estimators/classifier/committee.hpp"
#include "estimators/classifier/tails.hpp"
#include "model/components.hpp"
#include "model/projector.hpp"

namespace mixscout {

using namespace classifier;

namespace {

ClassTails tails_of(const ClassifierSummary& fit, const std::vector<Index>& columns) {
  if (fit.tails) return *fit.tails;
  Mixture mixture = restricted(fit.mixture.mixture, columns);
  mixture.classes = fit.grouping.groups;
  return normal_tails(mixture);
}

Index count_classes(const ClassifierSummary& fit) {
  const Labels& groups = fit.grouping.groups;
  require(groups.size() > 0, "the grouping needs a class for each component");
  const Index count = groups.maxCoeff() + 1;
  require(fit.new_classes.empty() || std::ssize(fit.new_classes) == fit.n_new_classes,
          "the evidence is not that of ", fit.n_new_classes, " new classes");
  return count;
}

}  // namespace

struct Classifier::Compiled {
  explicit Compiled(const ClassifierSummary& fit)
      : predictor(fit.mixture.mixture, fit.grouping),
        domains(survey_request(fit.mixture.mixture).domains),
        n_columns(fit.mixture.mixture.n_columns()),
        n_classes(count_classes(fit)),
        columns(fit.mixture.mixture.informative_columns.empty()
                    ? first_indices(n_columns)
                    : fit.mixture.mixture.informative_columns),
        tails(tails_of(fit, columns), std::ssize(columns), n_classes) {
    if (fit.committee.projection) projector.emplace(*fit.committee.projection, std::ssize(columns));
    if (!fit.committee.voters.empty() || fit.committee.offsets.size() > 0)
      poll.emplace(fit.committee, projector ? projector->n_axes() : std::ssize(columns), n_classes);
  }

  /// Calls take(first, probabilities) for each block of rows.
  void run_poll(const Samples& samples, const Control& control, const auto& take) const {
    Runtime runtime(control);
    check_shape(samples);
    require(samples.columns == n_columns, "the rows have ", samples.columns,
            " columns, but the model has ", n_columns);
    Samples rows = samples;
    rows.weights = {};
    check_weights_and_labels(rows);
    check_all_values(rows, domains, true, runtime);
    for_each_block(rows, columns, runtime, [&](Index first, const Matrix& block) {
      Matrix probabilities =
          projector ? poll->probabilities((*projector)(block)) : poll->probabilities(block);
      for (Index i = 0; i < block.rows() && !rows.labels.empty(); ++i) {
        const Index label = rows.labels[first + i];
        require(label < n_classes, "the model has no class ", label);
        if (label != kNoLabel) probabilities.row(i) = Vector::Unit(n_classes, label);
      }
      take(first, probabilities);
    });
  }

  Predictor predictor;
  std::vector<Domain> domains;
  Index n_columns, n_classes;
  std::vector<Index> columns;
  TailLaws tails;
  std::optional<Projector> projector;
  std::optional<Poll> poll;
};

Classifier::Classifier(const ClassifierSummary& fit) : compiled_(std::make_shared<Compiled>(fit)) {}

Labels Classifier::predict(const Samples& samples, const Control& control) const {
  if (!compiled_->poll) return compiled_->predictor.predict(samples, control);
  auto labels = large_array<Labels>(samples.rows, 1);
  compiled_->run_poll(samples, control, [&](Index first, const Matrix& probabilities) {
    for (Index i = 0; i < probabilities.rows(); ++i)
      probabilities.row(i).maxCoeff(&labels[first + i]);
  });
  return labels;
}

Assignments Classifier::assign(const Samples& samples, const Control& control) const {
  if (!compiled_->poll) return compiled_->predictor.assign(samples, control);
  // In this order only one array of labels is held at a time.
  Mask outliers = compiled_->predictor.assign(samples, control).outliers;
  return {predict(samples, control), std::move(outliers)};
}

Matrix Classifier::predict_proba(const Samples& samples, const Control& control) const {
  if (!compiled_->poll) return compiled_->predictor.predict_proba(samples, control);
  auto all = large_array<Matrix>(samples.rows, compiled_->n_classes);
  compiled_->run_poll(samples, control, [&](Index first, const Matrix& probabilities) {
    all.middleRows(first, probabilities.rows()) = probabilities;
  });
  return all;
}

Vector Classifier::tail_probability(const Samples& samples, const Control& control) const {
  const Labels classes = predict(samples, control);
  auto tails = large_array<Vector>(samples.rows, 1);
  Runtime runtime(control);
  for_each_block(samples, compiled_->columns, runtime, [&](Index first, const Matrix& block) {
    tails.segment(first, block.rows()) =
        compiled_->tails(block, classes.segment(first, block.rows()));
  });
  return tails;
}

}  // namespace mixscout
