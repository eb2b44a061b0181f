// Applies a Projection to rows.
#pragma once

#include "mixscout/classifier.hpp"

namespace mixscout {

/// It may be shared between threads. Each call runs on the calling one.
class Projector {
 public:
  /// Throws std::invalid_argument unless the projection suits so many columns.
  Projector(Projection projection, Index n_columns);

  [[nodiscard]] Index n_axes() const { return projection_.axes.cols(); }
  /// The rows less the mean, with each gap at its conditional mean.
  [[nodiscard]] Matrix centred(Matrix rows) const;
  /// Equal rows give equal bits, wherever they stand.
  [[nodiscard]] Matrix operator()(Matrix rows) const;

 private:
  Projection projection_;
  Predictor imputer_;
};

}  // namespace mixscout
