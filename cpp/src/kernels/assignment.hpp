// From log densities to responsibilities: soft, hard or drawn. Labels mask before the assignment,
// and weights multiply after it.
#pragma once

#include "base/counter_random.hpp"
#include "kernels/densities.hpp"

namespace mixscout::kernels::MIXSCOUT_ISA {

/// One value for each row of a tile.
template <class T>
struct RowState {
  explicit RowState(Arena& arena)
      : weights(arena.take<T>(kTileRows<T>)),
        labels(arena.take<T>(kTileRows<T>)),
        background(arena.take<T>(kTileRows<T>)),
        base(arena.take<T>(kTileRows<T>)),
        best(arena.take<T>(kPitch<T>)),
        winner(arena.take<T>(kPitch<T>)),
        total(arena.take<T>(kTileRows<T>)) {}

  T* weights;  ///< 0 for padding, and after the assignment for rows set aside.
  T* labels;
  T* background;  ///< The background's log density, on the scale of the scores.
  T* base;        ///< To be subtracted from the scores: the same for all components.
  T* best;        ///< The greatest score.
  T* winner;      ///< Its component, one tile column further.
  T* total;       ///< The sum of exp(score - best).
  bool unit_weights = true;
};

template <class T>
class Assigner {
 public:
  Assigner(Arena& arena, const Plan<T>& plan, bool wants_winner)
      : plan_(plan),
        n_classes_(plan.k + (plan.background == Background::noise ? 1 : 0)),
        wants_winner_(wants_winner || plan.assignment == Assignment::hard ||
                      plan.assignment == Assignment::nearest),
        log_negligible_(T(__builtin_log(plan.negligible))),
        counts_(arena.take<Pack<T>>(n_classes_)),
        spare_(arena.take<T>(plan.removed != nullptr ? n_classes_ * kPitch<T> : 0)) {}

  /// The components, and the noise if there is any.
  [[nodiscard]] int n_classes() const { return n_classes_; }

  /// A labelled row may only belong to a component of its own class.
  void mask(const Tile<T>& tile, const RowState<T>& state, T* scores) const {
    for (int j = 0; j < n_classes_; ++j) {
      const T own = j < plan_.k ? T(plan_.classes[j]) : T(-1);
      for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
        T* at = scores + (j * kPitch<T>)+row;
        const Pack<T> label = load(state.labels + row);
        store(at, ((label < T(0)) | (label == own)) ? load(at) : broadcast(kExcluded));
      }
    }
  }

  /// Adds to the pass's totals, and if asked replaces the scores by weighted responsibilities.
  /// Null scores mean that the state already has the best ones, for the nearest assignment.
  void assign(const Tile<T>& tile, Size first_row, const RowState<T>& state, T* scores,
              double* totals, bool wants_shares) {
    if (plan_.removed != nullptr) copy_survivors(tile, scores);
    Pack<T> log_likelihood = {};
    Pack<T> uncertainty = {};
    Pack<T> set_aside = {};
    Pack<T> product = broadcast(T(1));
    for (int row = 0; row < tile.padded_rows; row += kStripRows<T>) {
      Strip best, winner, total, weight;
      // Where every row has one clear class, all assignments agree and no exponential is needed.
      const bool is_decided = scores == nullptr || find_best(scores + row, best, winner);
      MIXSCOUT_UNROLL
      for (int v = 0; v < kPacks; ++v) {
        total[v] = broadcast(T(1));
        if (scores != nullptr) continue;
        best[v] = load(state.best + row + (v * kLanes<T>));
        winner[v] = load(state.winner + row + (v * kLanes<T>));
      }
      if (!is_decided) exponentiate(scores + row, best, total);
      Strip top;
      MIXSCOUT_UNROLL
      for (int v = 0; v < kPacks; ++v) {
        const int at = row + (v * kLanes<T>);
        top[v] = best[v];
        store(state.best + at, best[v]);
        store(state.winner + at, winner[v]);
        store(state.total + at, total[v]);
        const Pack<T> given = load(state.weights + at);
        Pack<T> counted = total[v];
        weight[v] = given;
        if (plan_.background == Background::outliers) {
          const Pack<T> floor = load(state.background + at);
          // A row set aside adds to no moments, but still has its nearest class.
          if (plan_.order != MomentOrder::none) weight[v] = best[v] < floor ? Pack<T>{} : given;
          store(state.weights + at, weight[v]);
          set_aside += best[v] < floor ? given : Pack<T>{};
          counted = best[v] < floor ? broadcast(T(1)) : counted;
          best[v] = pmax(best[v], floor);
        }
        log_likelihood = pmadd(given, best[v] - load(state.base + at), log_likelihood);
        if (is_decided) continue;
        if (state.unit_weights) {
          product *= counted;
        } else {
          uncertainty += given * plog(counted);
        }
      }
      // One logarithm serves for as many totals as cannot overflow.
      if (std::is_same_v<T, float> && !is_decided) {
        uncertainty += plog(product);
        product = broadcast(T(1));
      }
      if (!wants_shares) continue;
      if (!is_decided) {
        share_out(scores + row, row, first_row + row, winner, total, weight, state.unit_weights);
      } else if (!is_soft_likelihood()) {
        give_to_winners(scores + row, winner, weight);
      } else {
        for_each_score(scores + row, [&](int, int v, T* at) {
          store(at, load(at) == top[v] ? weight[v] : Pack<T>{});
        });
      }
    }
    if (is_soft_likelihood()) uncertainty += plog(product);
    totals[kLogLikelihood] += predux(log_likelihood + uncertainty);
    totals[kUncertainty] += predux(uncertainty);
    totals[kBackgroundMass] += predux(set_aside);
  }

 private:
  static constexpr int kPacks = kStripPacks;
  static constexpr T kExcluded = 4 * kLeastLogDensity<T>;
  /// A row of greater weight makes this many draws, which are then scaled; see draw().
  static constexpr int kMostDraws = 8;
  using Strip = Pack<T>[kPacks];

  [[nodiscard]] bool is_soft_likelihood() const { return plan_.assignment != Assignment::nearest; }

  /// Calls body(j, v, address) for each class and each vector of the strip.
  template <class Body>
  MIXSCOUT_INLINE void for_each_score(T* scores, Body&& body) const {
    const int n_classes = n_classes_;
    for (int j = 0; j < n_classes; ++j) {
      MIXSCOUT_UNROLL
      for (int v = 0; v < kPacks; ++v) body(j, v, scores + (j * kPitch<T>)+(v * kLanes<T>));
    }
  }

  /// Returns whether the runners-up can be ignored in every row.
  MIXSCOUT_INLINE bool find_best(T* scores, Strip& best, Strip& winner) const {
    Strip second;
    MIXSCOUT_UNROLL
    for (int v = 0; v < kPacks; ++v) {
      best[v] = second[v] = broadcast(kExcluded);
      winner[v] = Pack<T>{};
    }
    const auto scan = [&](auto with_winner, auto with_second) __attribute__((always_inline)) {
      for_each_score(scores, [&](int j, int v, const T* at) {
        const Pack<T> score = load(at);
        if constexpr (with_winner) winner[v] = score > best[v] ? broadcast(T(j)) : winner[v];
        if constexpr (with_second) second[v] = pmax(second[v], pmin(score, best[v]));
        best[v] = pmax(score, best[v]);
      });
    };
    if (!is_soft_likelihood()) {
      scan(std::true_type{}, std::false_type{});
      return true;
    }
    if (wants_winner_) {
      scan(std::true_type{}, std::true_type{});
    } else {
      scan(std::false_type{}, std::true_type{});
    }
    Pack<T> closest = second[0] - best[0];
    MIXSCOUT_UNROLL
    for (int v = 1; v < kPacks; ++v) closest = pmax(closest, second[v] - best[v]);
    const Pack<T> limit = broadcast(log_negligible_);
    return plan_.removed == nullptr && differing_lanes<T>(pmax(closest, limit), limit) == 0;
  }

  MIXSCOUT_INLINE void give_to_winners(T* scores, const Strip& winner, const Strip& weight) const {
    if (plan_.order == MomentOrder::none) return;
    for_each_score(
        scores, [&](int j, int v, T* at) { store(at, winner[v] == T(j) ? weight[v] : Pack<T>{}); });
  }

  MIXSCOUT_INLINE void exponentiate(T* scores, const Strip& best, Strip& total) const {
    MIXSCOUT_UNROLL
    for (int v = 0; v < kPacks; ++v) total[v] = Pack<T>{};
    for_each_score(scores, [&](int, int v, T* at) {
      const Pack<T> odds = exp_of_negative<T>(load(at) - best[v]);
      store(at, odds);
      total[v] += odds;
    });
  }

  MIXSCOUT_INLINE void share_out(T* odds, int row, Size global_row, const Strip& winner,
                                 const Strip& total, const Strip& weight, bool unit_weights) {
    if (plan_.assignment == Assignment::soft) {
      Strip scale;
      MIXSCOUT_UNROLL
      for (int v = 0; v < kPacks; ++v) scale[v] = weight[v] / total[v];
      const T negligible = plan_.negligible;
      for_each_score(odds, [&](int, int v, T* at) {
        store(at, load(at) > negligible ? load(at) * scale[v] : Pack<T>{});
      });
    } else if (plan_.assignment == Assignment::drawn) {
      draw_strip(odds, global_row, 0, total, weight, unit_weights);
      if (plan_.removed != nullptr) redraw(odds, spare_ + row, global_row, unit_weights);
    } else {
      give_to_winners(odds, winner, weight);
    }
  }

  /// Thresholds for the cumulative odds of consecutive rows; always below their total.
  MIXSCOUT_INLINE Pack<T> thresholds(int stream, Size global_row, Pack<T> total) const {
    const std::uint64_t key = derive(plan_.draw_key, stream);
    double uniforms[kLanes<T>];
    if (const Size* numbers = plan_.row_numbers) {
      for (int lane = 0; lane < kLanes<T>; ++lane)
        uniforms[lane] = uniform_at(key, numbers[global_row + lane]);
    } else {
      for (int lane = 0; lane < kLanes<T>; ++lane)
        uniforms[lane] = uniform_at(key, global_row + lane);
    }
    return load_as<T>(uniforms) * total * (T(1) - (4 * Eigen::NumTraits<T>::epsilon()));
  }

  MIXSCOUT_INLINE void draw_strip(T* odds, Size global_row, int round, const Strip& total,
                                  const Strip& weight, bool unit_weights) {
    if (!unit_weights) {
      for (int v = 0; v < kPacks; ++v) {
        draw(odds + (v * kLanes<T>), global_row + (v * kLanes<T>), round, total[v], weight[v]);
      }
      return;
    }
    Strip threshold, left, cumulative = {};
    MIXSCOUT_UNROLL
    for (int v = 0; v < kPacks; ++v) {
      threshold[v] = thresholds(round, global_row + (v * kLanes<T>), total[v]);
      left[v] = weight[v];
    }
    for_each_score(odds, [&](int, int v, T* at) {
      cumulative[v] += load(at);
      const Pack<T> taken = cumulative[v] > threshold[v] ? left[v] : Pack<T>{};
      store(at, taken);
      left[v] -= taken;
    });
  }

  /// A row of weight w stands for w rows, each drawn by itself: it makes m = ceil(w) draws of
  /// weight w / m. Above kMostDraws it makes that many, and their departure from the
  /// responsibilities is scaled to have the mean and covariance of w draws.
  void draw(T* odds, Size global_row, int round, Pack<T> total, Pack<T> weight) {
    for (int j = 0; j < n_classes_; ++j) counts_[j] = Pack<T>{};
    Pack<T> n_draws = {};
    for (int unit = 0; unit < kMostDraws; ++unit) {
      Pack<T> left = weight > T(unit) ? broadcast(T(1)) : Pack<T>{};
      if (differing_lanes<T>(left, Pack<T>{}) == 0) break;
      n_draws += left;
      const Pack<T> threshold = thresholds((2 * unit) + round, global_row, total);
      Pack<T> cumulative = {};
      for (int j = 0; j < n_classes_; ++j) {
        cumulative += load(odds + (j * kPitch<T>));
        const Pack<T> taken = cumulative > threshold ? left : Pack<T>{};
        counts_[j] += taken;
        left -= taken;
      }
    }
    const Pack<T> one = broadcast(T(1));
    const Pack<T> drawn_share = weight > T(kMostDraws)
                                    ? Eigen::internal::psqrt(T(kMostDraws) / at_least(weight, one))
                                    : one;
    const Pack<T> per_draw = weight * drawn_share / at_least(n_draws, one);
    const Pack<T> per_odds = weight * (T(1) - drawn_share) / total;
    for (int j = 0; j < n_classes_; ++j) {
      T* at = odds + (j * kPitch<T>);
      const Pack<T> expected = load(at) > plan_.negligible ? load(at) * per_odds : Pack<T>{};
      store(at, pmadd(counts_[j], per_draw, expected));
    }
  }

  [[nodiscard]] bool is_removed(int j) const { return plan_.removed[j] != 0; }

  void copy_survivors(const Tile<T>& tile, const T* scores) {
    for (int j = 0; j < n_classes_; ++j) {
      for (int row = 0; row < tile.padded_rows; row += kLanes<T>) {
        const Size at = (j * kPitch<T>)+row;
        store(spare_ + at, is_removed(j) ? broadcast(2 * kExcluded) : load(scores + at));
      }
    }
  }

  /// The size rule: what removed classes drew is drawn again among the survivors.
  void redraw(T* drawn, T* survivors, Size global_row, bool unit_weights) {
    Strip best, winner, total, lost = {};
    for_each_score(drawn, [&](int j, int v, const T* at) {
      if (is_removed(j)) lost[v] += load(at);
    });
    find_best(survivors, best, winner);
    exponentiate(survivors, best, total);
    draw_strip(survivors, global_row, 1, total, lost, unit_weights);
    for_each_score(drawn, [&](int j, int, T* at) {
      store(at, is_removed(j) ? Pack<T>{} : load(at) + load(survivors + (at - drawn)));
    });
  }

  const Plan<T>& plan_;
  int n_classes_;
  bool wants_winner_;
  T log_negligible_;
  Pack<T>* counts_;
  T* spare_;
};

}  // namespace mixscout::kernels::MIXSCOUT_ISA
