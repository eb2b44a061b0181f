#include "data/prepared.hpp"

#include <algorithm>
#include <utility>

#include "base/indexing.hpp"
#include "base/require.hpp"
#include "data/evidence.hpp"
#include "data/rare_rows.hpp"
#include "engine/access.hpp"

namespace mixscout {

namespace {

/// Gives the table its evidence as weights, and returns the weight of one observation in the data.
/// `totals` are those of table_from().
double weigh_evidence(Table& table, Vector totals) {
  // Rare rows come last, and count once.
  totals.conservativeResizeLike(Vector::Ones(table.rows()));
  if (are_single_rows(table.weights) && are_single_rows(totals)) return 1;
  const Evidence evidence = evidence_of(table);
  const Vector weights = take(std::exchange(table.weights, evidence.weights), evidence.witnesses);
  if (table.is_complete || evidence.witnesses.empty()) return evidence.unit;
  return unit_or_one(weights.dot(take(totals, evidence.witnesses)) / weights.sum());
}

Table working_sample(const Survey& survey, const Preparation& preparation, Vector& totals) {
  const Index most = preparation.table_rows;
  const bool is_small = survey.rows <= std::max(2 * most, preparation.whole_rows);
  Table table = table_from(survey, is_small ? survey.rows : most, preparation.with_labels, &totals);
  if (table.is_complete || table.rows() >= most / 2) return table;
  // The rows repeat so much that all of them may fit.
  Vector all_totals;
  Table all = table_from(survey, survey.rows, preparation.with_labels, &all_totals);
  if (all.rows() > 2 * most) return table;
  totals = std::move(all_totals);
  return all;
}

/// The table, and the weight of one observation in the data.
std::pair<Table, double> sample_of(const Prepared& prepared, const Survey& survey, Index n_rows) {
  Vector totals;
  Table table = table_from(survey, n_rows, prepared.table.labels.size() > 0, &totals);
  if (!table.is_complete) table.include(prepared.rare);
  table = prepared.profile.map.drop(std::move(table));
  const double unit = prepared.weighs_evidence ? weigh_evidence(table, totals) : 1;
  return {std::move(table), unit};
}

}  // namespace

Index larger_sample_size(Index n_rows, Index n_columns) {
  return std::min(n_rows <= 25'000 ? n_rows : std::clamp<Index>(n_rows / 8, 16'384, 50'000),
                  4'000'000 / n_columns);
}

Table Prepared::sample(Index n_rows) const {
  require(table.is_complete || survey.sampled.values.rows() > 0, "no sample of the rows was kept");
  return table.is_complete ? table : sample_of(*this, survey, n_rows).first;
}

Table Prepared::resample(const Data& data, Index n_rows, Runtime& runtime) const {
  SurveyRequest wider = request;
  wider.n_sampled = n_rows;
  return sample_of(*this, survey_for_fit(data, wider, runtime), n_rows).first;
}

Prepared prepare(const Data& data, const Preparation& preparation, Runtime& runtime) {
  Prepared prepared;
  prepared.request = preparation.survey;
  prepared.survey = survey_for_fit(data, preparation.survey, runtime);
  prepared.weighs_evidence = preparation.weighs_evidence;
  const Survey& survey = prepared.survey;
  Vector totals;
  Table table = working_sample(survey, preparation, totals);
  const Samples at_hand = data.source == nullptr ? data.samples : Samples(survey.sampled.values);
  if (preparation.weighs_evidence && !table.is_complete) {
    prepared.rare = rare_rows(survey, table, at_hand);
    table.include(prepared.rare);
  }
  prepared.profile = profile_of(survey, table, at_hand, preparation.redundancy, runtime);
  prepared.table = prepared.profile.map.drop(table);
  double unit = 1;
  if (preparation.weighs_evidence) {
    unit = weigh_evidence(prepared.table, totals);
    if (prepared.table.weights != table.weights) {
      // Repeats that are no evidence are no ties either.
      table.weights = prepared.table.weights;
      prepared.profile = profile_of(survey, table, at_hand, preparation.redundancy, runtime);
      prepared.table = prepared.profile.map.drop(std::move(table));
    }
  }
  if (prepared.table.is_complete) {
    sort_canonically(prepared.table, prepared.profile.centre, prepared.profile.scale);
  } else if (preparation.weighs_evidence && preparation.keeps_sample) {
    const Index n_rows =
        std::max(prepared.table.rows(), larger_sample_size(survey.rows, survey.minimum.size()));
    std::tie(prepared.larger, unit) = sample_of(prepared, survey, n_rows);
  }
  prepared.weight_scale = weight_scale_of(survey) / unit;
  prepared.stands_for = preparation.stands_for.value_or(survey.weight) * weight_scale_of(survey);
  if (!preparation.keeps_sample) prepared.survey.sampled = {};
  return prepared;
}

}  // namespace mixscout
