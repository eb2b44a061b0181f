#include "data/rare_rows.hpp"

#include <algorithm>
#include <cmath>

namespace mixscout {
namespace {

/// Enough to estimate a class, and to tell a flag from a measurement.
constexpr Index kRowsPerColumn = 24;
/// Sparse data has many such columns, and must not swamp the sample.
constexpr Index kMostRows = 256;

struct QuietColumn {
  Index column;
  double usual;
  Index n_wanted;
};

bool differs(double value, double usual) { return value != usual && !std::isnan(value); }

std::vector<QuietColumn> quiet_columns(const Survey& survey, const Table& sample) {
  std::vector<QuietColumn> columns;
  Index heaviest = 0;
  sample.weights.maxCoeff(&heaviest);
  for (Index a = 0; a < sample.values.cols(); ++a) {
    if (survey.minimum[a] == survey.maximum[a]) continue;
    // If nearly all rows agree, so does one of these two.
    for (const Index example : {heaviest, sample.rows() - 1}) {
      const double usual = sample.values(example, a);
      double others = 0;
      for (Index row = 0; row < sample.rows() && others < kRowsPerColumn; ++row)
        others += differs(sample.values(row, a), usual) ? sample.weights[row] : 0;
      if (others >= kRowsPerColumn || std::isnan(usual)) continue;
      columns.push_back({a, usual, kRowsPerColumn});
      break;
    }
  }
  return columns;
}

}  // namespace

Table rare_rows(const Survey& survey, const Table& sample, const Samples& rows) {
  std::vector<QuietColumn> columns = quiet_columns(survey, sample);
  std::vector<Index> found;
  for (Index row = 0; row < rows.rows && !columns.empty() && std::ssize(found) < kMostRows; ++row) {
    const auto column = std::ranges::find_if(columns, [&](const QuietColumn& quiet) {
      return differs(rows(row, quiet.column), quiet.usual);
    });
    if (column == columns.end() || rows.weight(row) == 0) continue;
    found.push_back(row);
    if (--column->n_wanted == 0) columns.erase(column);
  }
  const Index n = std::ssize(found);
  Table table{
      Matrix::NullaryExpr(n, rows.columns, [&](Index i, Index a) { return rows(found[i], a); }),
      Vector::Ones(n), Labels::Constant(sample.labels.size() > 0 ? n : 0, kNoLabel), false};
  for (Index i = 0; i < table.labels.size() && !rows.labels.empty(); ++i)
    table.labels[i] = rows.labels[found[i]];
  return table;
}

}  // namespace mixscout
