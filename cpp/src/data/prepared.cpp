#include "data/prepared.hpp"

#include <algorithm>

#include "engine/access.hpp"

namespace mixscout {

Index larger_sample_size(Index n_rows, Index n_columns) {
  return std::min(n_rows <= 25'000 ? n_rows : std::clamp<Index>(n_rows / 8, 16'384, 50'000),
                  4'000'000 / n_columns);
}

Table Prepared::sample(Index n_rows) const {
  return profile.map.drop(table_from(survey, n_rows, table.labels.size() > 0));
}

Table Prepared::largest_table() const {
  return sample(std::max(table.rows(), larger_sample_size(survey.rows, survey.minimum.size())));
}

Prepared prepare(const Data& data, const Preparation& preparation, Runtime& runtime) {
  Prepared prepared{survey_for_fit(data, preparation.survey, runtime), {}, {}};
  const Survey& survey = prepared.survey;
  const Index most = preparation.table_rows;
  Table table = table_from(
      survey, survey.rows <= std::max(2 * most, preparation.whole_rows) ? survey.rows : most,
      preparation.with_labels);
  if (!table.is_complete && table.rows() < most / 2) {
    // The rows repeat so much that all of them may fit.
    Table whole = table_from(survey, survey.rows, preparation.with_labels);
    if (whole.rows() <= 2 * most) table = std::move(whole);
  }
  const Samples at_hand = data.source == nullptr ? data.samples : Samples(survey.sampled.values);
  prepared.profile = profile_of(survey, table, at_hand, preparation.redundancy, runtime);
  prepared.table = prepared.profile.map.drop(std::move(table));
  prepared.weight_scale = weight_scale_of(survey);
  prepared.stands_for = preparation.stands_for.value_or(survey.weight) * prepared.weight_scale;
  if (prepared.table.is_complete) {
    sort_canonically(prepared.table, prepared.profile.centre, prepared.profile.scale);
  }
  return prepared;
}

}  // namespace mixscout
