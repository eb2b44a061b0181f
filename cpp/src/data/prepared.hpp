// What every fit does first: check the data, draw a working sample, and profile its columns.
#pragma once

#include "base/runtime.hpp"
#include "data/profile.hpp"
#include "mixscout/data.hpp"

namespace mixscout {

struct Preparation {
  SurveyRequest survey;
  /// The size of the working sample. Data of up to twice as many different rows is taken whole, if
  /// the survey sampled it all.
  Index table_rows = 4096;
  Index whole_rows = 0;  ///< Data of up to this many rows is taken whole in any case.
  Redundancy redundancy = Redundancy::combinations;
  bool with_labels = false;
  /// If not, there is no Prepared::larger and no Prepared::sample(), which saves their memory.
  bool keeps_sample = true;
  /// Whether tables hold evidence_of() their rows, or take every unit of weight as an observation.
  bool weighs_evidence = false;
  /// If the data is itself a sample, the weight of the rows that it was drawn from.
  std::optional<double> stands_for = std::nullopt;
};

struct Prepared {
  SurveyRequest request;
  Survey survey;
  Profile profile;
  Table table;  ///< The working sample, of the informative columns.
  /// A sample() of larger_sample_size() rows, if evidence is weighed and `table` is not all the
  /// data.
  Table larger;
  Table rare;  ///< The rare_rows(), with every column, which each sample includes.
  bool weighs_evidence = false;
  /// Turns the data's weights into numbers of observations.
  double weight_scale = 1;
  double stands_for = 0;  ///< The user's rows that the data stands for, by weight.

  /// The number of observations that the data counts as.
  [[nodiscard]] double weight() const { return survey.weight * weight_scale; }
  /// A table of so many rows, as far as the survey sampled them; `table`, if that has them all.
  [[nodiscard]] Table sample(Index n_rows) const;
  /// The same from another survey, which takes a pass, and so can have any size.
  [[nodiscard]] Table resample(const Data& data, Index n_rows, Runtime& runtime) const;
  [[nodiscard]] const Table& largest_table() const { return larger.rows() > 0 ? larger : table; }
};

/// The rows on which a search is refined: all of them if they are few, and never so many that the
/// search grows with the data.
Index larger_sample_size(Index n_rows, Index n_columns);

Prepared prepare(const Data& data, const Preparation& preparation, Runtime& runtime);

}  // namespace mixscout
