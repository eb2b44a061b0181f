#include "prepare/prepared.hpp"

#include "engine/access.hpp"

namespace mixscout {

Table Prepared::largest_table() const {
  return informative_part(table_from(survey, survey.rows, table.labels.size() > 0), profile);
}

Prepared prepare(const Data& data, const Preparation& preparation, Runtime& runtime) {
  Prepared prepared{survey_for_fit(data, preparation.survey, runtime), {}, {}};
  const Survey& survey = prepared.survey;
  const Index most = preparation.table_rows;
  Table table =
      table_from(survey, survey.rows <= 2 * most ? 2 * most : most, preparation.with_labels);
  if (!table.is_complete && table.rows() < most / 2) {
    // The rows repeat so much that all of them may fit.
    Table whole = table_from(survey, survey.rows, preparation.with_labels);
    if (whole.rows() <= 2 * most) table = std::move(whole);
  }
  prepared.profile =
      profile_of(survey, table, preparation.drop_redundant, preparation.drop_combinations);
  prepared.table = informative_part(std::move(table), prepared.profile);
  if (prepared.table.is_complete) {
    sort_canonically(prepared.table, prepared.profile.centre, prepared.profile.scale);
  }
  return prepared;
}

}  // namespace mixscout
