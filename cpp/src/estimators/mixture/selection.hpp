// The figures that users cite: the plain criterion of finished fits, on all the rows.
#pragma once

#include <functional>

#include "search/trials.hpp"

namespace mixscout {

/// The chosen mixture's row, then those of the runners-up that EM finishes on `rows`, which are all
/// the data. The log's other fits saw a sample or were cut short, and so cannot be compared.
/// Empty if the plan wants no runners-up.
///
/// The pass that scores the chosen mixture on rows in memory also fills `assignments`, if given.
/// They stay empty if the classes are decided on fewer columns than are scored.
/// `finish` gives each runner-up the last treatment that the chosen one had.
std::vector<Trial> selection_of(const Plan& plan, const Data& data, const RowSet& rows,
                                const TrialLog& log, const Mixture& chosen,
                                const std::function<void(Fit&)>& finish, Assignments* assignments);

}  // namespace mixscout
