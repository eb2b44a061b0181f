// A mixture's components as cells of rows, whatever their family.
#pragma once

#include "grouping/layout.hpp"
#include "search/plan.hpp"

namespace mixscout {

struct Cells {
  Layout layout;
  std::vector<std::vector<Index>> members;  ///< Each cell's rows of the table, ascending.
};

/// The rows are a table. Those of the noise, and those set aside, are in no cell.
Cells cells_of(const Plan& plan, const RowSet& rows, const Mixture& mixture);

/// Rows as points of the space that cells lie in. A gap gives NaN.
Matrix points_of(const Plan& plan, const Matrix& values);

}  // namespace mixscout
