// What a fit reads: rows in memory, or a source that answers for rows held elsewhere.
#pragma once

#include "mixscout/pass.hpp"
#include "mixscout/survey.hpp"

namespace mixscout {

/// Rows in chunks, anywhere. Answer each call by run_survey or run_pass on every chunk, with
/// Samples::first_row set, and add up the results. Calls come from the thread that started the fit.
class MIXSCOUT_EXPORT DataSource {
 public:
  virtual ~DataSource() = default;
  [[nodiscard]] virtual Index columns() const = 0;
  [[nodiscard]] virtual Survey survey(const SurveyRequest& request) const = 0;
  [[nodiscard]] virtual Statistics pass(const PassRequest& request) const = 0;
};

/// The first argument of every fit. An Eigen matrix, Samples or a DataSource converts to it.
struct Data {
  template <class Derived>
  Data(const Eigen::DenseBase<Derived>& x) : samples(x) {}
  Data(const Samples& rows) : samples(rows) {}
  Data(const DataSource& chunks) : source(&chunks) {}

  [[nodiscard]] Index columns() const {
    return source != nullptr ? source->columns() : samples.columns;
  }

  Samples samples;
  const DataSource* source = nullptr;
};

}  // namespace mixscout
