// The two questions that a fit may ask of its data, wherever the rows are.
#pragma once

#include "engine/compiled_pass.hpp"
#include "mixscout/data.hpp"

namespace mixscout {

Survey run_survey(const Samples& samples, const SurveyRequest& request, Runtime& runtime);

/// Surveys the data, and refuses it if it has no rows, no weight, a column that is never observed,
/// or fewer than request.n_distinct different rows.
Survey survey_for_fit(const Data& data, const SurveyRequest& request, Runtime& runtime);

inline Statistics ask(const Data& data, const PassSpec& request, Runtime& runtime) {
  runtime.poll();
  return data.source != nullptr ? data.source->pass(PassRequest(request))
                                : run_pass(data.samples, request, runtime);
}

}  // namespace mixscout
