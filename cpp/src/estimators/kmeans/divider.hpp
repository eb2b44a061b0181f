// Splits and merges of clusters under a shared, mean-based metric.
#pragma once

#include <vector>

#include "estimators/kmeans/iterate.hpp"

namespace mixscout::kmeans {

/// A partition of a table, which remembers the best split of each part.
class Divider {
 public:
  /// It starts with all rows in one part. `scale` gives the units of the cuts that need some. The
  /// arguments must outlive it.
  Divider(const Table& table, const Objective& objective, const Vector& scale, Runtime& runtime);

  /// Takes on the clusters' partition.
  void adopt(const Clusters& clusters);

  /// Makes the split that lowers J most, or the one that is `rank` places behind it. Returns false
  /// if there is none.
  bool split(Index rank = 0);

  /// Joins the two parts whose union raises J least, other than the halves of the last split.
  void merge();

  [[nodiscard]] Index size() const { return std::ssize(parts_); }
  [[nodiscard]] Clusters clusters() const;

 private:
  struct Part {
    std::vector<Index> rows;
    Moments moments;
  };
  struct Entry : Part {
    std::vector<Part> halves;  ///< None if it cannot be split.
    bool is_explored = false;  ///< Whether they have been looked for.
  };

  [[nodiscard]] std::vector<Part> parts_of(const Table& members, const std::vector<Index>& rows,
                                           const Clusters& clusters) const;
  [[nodiscard]] std::vector<Part> best_halves(Index j, const Matrix& factor) const;

  const Table& table_;
  const Objective& objective_;
  const Vector& scale_;
  Runtime& runtime_;
  std::vector<Entry> parts_;
  std::vector<Entry> remembered_;  ///< Parts that moves undid, in case they come back.
};

}  // namespace mixscout::kmeans
