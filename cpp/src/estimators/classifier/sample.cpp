#include "estimators/classifier/sample.hpp"

#include "base/indexing.hpp"
#include "estimators/classifier/blocks.hpp"

namespace mixscout::classifier {

Sample sample_of(const Plan& plan, const Table& table, const Mixture& mixture, Runtime& runtime) {
  const Profile& profile = plan.profile();
  Sample sample{.table = table,
                .completed = table.values,
                .variances = {.total = profile.scale.cwiseAbs2(),
                              .local = Vector::Zero(profile.d()),
                              .rounding = profile.rounding}};
  for (Index j = 0; j < mixture.n_components(); ++j)
    sample.variances.local += mixture.weights[j] * component_variances(mixture, j);
  if (profile.has_missing) {
    const Predictor predictor(mixture);
    for_each_block(
        table.values, first_indices(profile.d()), runtime, [&](Index first, const Matrix& block) {
          sample.completed.middleRows(first, block.rows()) = predictor.impute(block, one_thread());
        });
  }
  return sample;
}

Table working_sample(const Plan& plan) { return plan.prepared->sample(kSampleRows); }

}  // namespace mixscout::classifier
