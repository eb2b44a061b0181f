#include "mixscout/saved_model.hpp"

#include <set>

#include "base/require.hpp"
#include "grouping/tree.hpp"
#include "io/document.hpp"
#include "io/schema.hpp"

namespace mixscout {
namespace {

Index columns_of(const MixtureSummary& fit) { return fit.mixture.n_columns(); }
Index columns_of(const Stream& stream) { return columns_of(stream.summary); }
Index columns_of(const ClusteringSummary& fit) { return columns_of(fit.mixture); }
Index columns_of(const ClassifierSummary& fit) { return columns_of(fit.mixture); }
Index columns_of(const SequentialSummary& fit) { return fit.mixture.n_columns(); }
Index columns_of(const KMeansSummary& fit) { return fit.model.centres.cols(); }

/// Checks that each group has a component, and returns their number.
Index count_groups(const Mixture& mixture, const Grouping& grouping) {
  (void)Predictor(mixture, grouping);
  const Labels& groups = grouping.groups;
  const Index n_groups = std::ssize(std::set(groups.begin(), groups.end()));
  require(n_groups > 0 && n_groups == groups.maxCoeff() + 1, "a group has no component");
  return n_groups;
}

void check_classes(const auto& fit, const Mixture& mixture) {
  const Index n_classes = count_groups(mixture, fit.grouping);
  require(fit.n_known_classes > 0 && fit.n_known_classes <= n_classes &&
              fit.n_new_classes == n_classes - fit.n_known_classes,
          "the components do not make up the known and the new classes");
}

void check(const MixtureSummary& fit) { fit.mixture.validate(); }

void check(const Stream& stream) {
  check(stream.summary);
  stream.validate();
}

void check(const ClusteringSummary& fit) {
  require(count_groups(fit.mixture.mixture, fit.grouping) == fit.n_clusters,
          "the components do not make up ", fit.n_clusters, " clusters");
  require(!fit.solutions.empty(), "the solutions lack the chosen one");
  if (!fit.tree.empty()) check_tree(fit.tree, fit.mixture.mixture.n_components());
}

void check(const ClassifierSummary& fit) {
  check_classes(fit, fit.mixture.mixture);
  (void)Classifier(fit);
}

void check(const SequentialSummary& fit) {
  check_classes(fit, fit.mixture);
  require(fit.classes.means.cols() == columns_of(fit),
          "the classes and the mixture differ in columns");
  (void)TailProbability(fit.classes);
  const auto decisions = fit.decisions.array();
  require((decisions >= kNoLabel && decisions < fit.n_known_classes + fit.n_new_classes).all(),
          "a decision names none of the classes");
}

void check(const KMeansSummary& fit) {
  fit.model.validate();
  require(fit.shares.size() == fit.model.centres.rows(), "there is not one share for each cluster");
}

Index classes_of(const auto& fit) {
  if constexpr (requires { fit.n_known_classes; }) return fit.n_known_classes + fit.n_new_classes;
  return 0;
}

}  // namespace

Index SavedModel::n_columns() const {
  return std::visit([](const auto& any) { return columns_of(any); }, fit);
}

void SavedModel::validate() const {
  std::visit([](const auto& any) { check(any); }, fit);
  require(column_names.empty() || std::ssize(column_names) == n_columns(),
          "there is not one name for each of the ", n_columns(), " columns");
  const Index n_classes = std::visit([](const auto& any) { return classes_of(any); }, fit);
  require(class_names.empty() || std::ssize(class_names) == n_classes,
          "there is not one name for each of the ", n_classes, " classes");
}

void save(const SavedModel& model, std::ostream& file) {
  model.validate();
  SavedModel copy = model;  // The schema serves reading too, so it takes nothing const.
  io::write_document(
      file, kFormatVersion, [&](io::Node& node) { transfer(node, copy); }, model.python);
}

SavedModel load(std::istream& file) {
  SavedModel model;
  model.python = io::read_document(file, kFormatVersion, [&](io::Node& node) {
    transfer(node, model);
    model.validate();
  });
  return model;
}

}  // namespace mixscout
