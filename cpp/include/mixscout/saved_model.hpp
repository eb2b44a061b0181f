// Fitted models as JSON files, which Python's save and load share.
#pragma once

#include <iosfwd>
#include <string>
#include <variant>
#include <vector>

#include "mixscout/clustering.hpp"
#include "mixscout/kmeans.hpp"
#include "mixscout/online.hpp"
#include "mixscout/sequential.hpp"

namespace mixscout {

/// The version of the file format that save writes.
inline constexpr int kFormatVersion = 2;

struct MIXSCOUT_EXPORT SavedModel {
  std::variant<MixtureSummary, Stream, ClusteringSummary, ClassifierSummary, SequentialSummary,
               KMeansSummary>
      fit;
  std::vector<std::string> column_names;  ///< Empty, or one for each column.
  /// Empty, or one for each class in the order of the predictor's labels: known, then new.
  std::vector<std::string> class_names;
  /// JSON text with what only a Python estimator has, such as its parameters. It may be empty.
  std::string python;

  [[nodiscard]] Index n_columns() const;
  /// Throws std::invalid_argument unless the fit can be applied to rows, and the names suit it.
  void validate() const;
};

/// Writes the model, exact to the bit. Throws std::ios_base::failure if the stream fails.
MIXSCOUT_EXPORT void save(const SavedModel& model, std::ostream& file);

/// Reads and validates a model. Throws std::invalid_argument if the file is truncated, inconsistent
/// or of another version. The memory that it takes is bounded by the length of the file.
MIXSCOUT_EXPORT SavedModel load(std::istream& file);

}  // namespace mixscout
