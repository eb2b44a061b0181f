// First models, from seed rows of a table.
#pragma once

#include "base/random.hpp"
#include "em/e_step.hpp"
#include "search/plan.hpp"

namespace mixscout {

/// The statistics of the rows' starting labels or responsibilities, for k components. It takes two
/// passes, the first of which finds a pivot for each.
Statistics starting_statistics(const Plan& plan, const RowSet& rows, const Mixture& blank, Index k,
                               std::optional<std::uint64_t> draw_key = {});

class Seeder {
 public:
  /// The rows are a table. Both arguments must outlive the seeder.
  Seeder(const Plan& plan, const RowSet& rows);

  /// A blank mixture, and the statistics of a partition into k classes (or into as many as there
  /// are different rows), ready for iterate(). Each labelled class seeds one, and so does each of
  /// the `proposed` centres, or else of the plan's known seeds.
  [[nodiscard]] Fit seed(CovarianceModel model, Index k, Seeding seeding, Random& random,
                         const Matrix& proposed = {}) const;

 private:
  const Plan& plan_;
  const RowSet& rows_;
  Matrix points_;  ///< The embedded rows, with gaps at the centre.
  Matrix class_centres_;
};

}  // namespace mixscout
