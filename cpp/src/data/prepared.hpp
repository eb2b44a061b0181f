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
};

struct Prepared {
  Survey survey;
  Profile profile;
  Table table;  ///< Of the informative columns.

  /// A table of larger_sample_size() rows, as far as the survey sampled them.
  [[nodiscard]] Table largest_table() const;
};

/// The rows on which a search is refined: all of them if they are few, and never so many that the
/// search grows with the data.
Index larger_sample_size(Index n_rows, Index n_columns);

Prepared prepare(const Data& data, const Preparation& preparation, Runtime& runtime);

}  // namespace mixscout
