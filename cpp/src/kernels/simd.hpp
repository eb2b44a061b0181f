// The vector type and its operations: Eigen's packets, and the few things that they lack.
// Packets are compiler vector types, so arithmetic and comparisons are written with operators.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "kernels/interface.hpp"

#define MIXSCOUT_INLINE [[gnu::always_inline]] inline
// Register blocks live in small arrays, which stay in registers only if their loops are unrolled.
#define MIXSCOUT_UNROLL _Pragma("GCC unroll 16")

namespace mixscout::kernels::MIXSCOUT_ISA {

template <class T>
using Pack = typename Eigen::internal::packet_traits<T>::type;
template <class T>
inline constexpr int kLanes = Eigen::internal::packet_traits<T>::size;

/// N values of any type as a vector, aligned as one value is.
template <class T, int N>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops these attributes from an alias.
  typedef T Type __attribute__((vector_size(N * sizeof(T)), aligned(sizeof(T))));
};

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr bool kManyRegisters = true;  // 32 rather than 16
#else
inline constexpr bool kManyRegisters = false;
#endif

using Eigen::internal::pabs;
using Eigen::internal::plog;
using Eigen::internal::pmadd;
using Eigen::internal::pmax;
using Eigen::internal::pmin;
using Eigen::internal::predux;

template <class T>
MIXSCOUT_INLINE Pack<T> broadcast(T value) {
  return Eigen::internal::pset1<Pack<T>>(value);
}

template <class T>
MIXSCOUT_INLINE Pack<T> load(const T* from) {
  return Eigen::internal::ploadu<Pack<T>>(from);
}

/// Loads as many values of type From as a Pack<T> has lanes.
template <class T, class From>
MIXSCOUT_INLINE Pack<T> load_as(const From* from) {
  if constexpr (std::is_same_v<T, From>) {
    return load(from);
  } else {
    typename VectorOf<From, kLanes<T>>::Type source;
    __builtin_memcpy(&source, from, sizeof source);
    return __builtin_convertvector(source, Pack<T>);
  }
}

/// Unlike the store intrinsics this may alias T alone, so pointers and sizes stay in registers.
template <class T>
MIXSCOUT_INLINE void store(T* to, Pack<T> value) {
  *reinterpret_cast<typename VectorOf<T, kLanes<T>>::Type*>(to) = value;
}

template <class T>
MIXSCOUT_INLINE void add_to(T* to, Pack<T> value) {
  store(to, load(to) + value);
}

/// The greater; `floor` where `value` is NaN.
template <class V>
MIXSCOUT_INLINE V at_least(V value, V floor) {
  return value > floor ? value : floor;
}

/// The lesser; `ceiling` where `value` is NaN.
template <class V>
MIXSCOUT_INLINE V at_most(V value, V ceiling) {
  return value < ceiling ? value : ceiling;
}

/// One bit for each lane in which a and b differ, or either is NaN.
template <class T>
MIXSCOUT_INLINE std::uint64_t differing_lanes(Pack<T> a, Pack<T> b) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<T, double>) {
    return _mm512_cmp_pd_mask(a, b, _CMP_NEQ_UQ);
  } else {
    return _mm512_cmp_ps_mask(a, b, _CMP_NEQ_UQ);
  }
#elif defined(__AVX__)
  if constexpr (std::is_same_v<T, double>) {
    return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_NEQ_UQ));
  } else {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NEQ_UQ));
  }
#else
  const auto differ = a != b;
  std::uint64_t bits = 0;
  for (int lane = 0; lane < kLanes<T>; ++lane) bits |= differ[lane] & (1 << lane);
  return bits;
#endif
}

/// Adding this to a value of less than half its size rounds the value to an integer.
template <class T>
inline constexpr T kRounder = std::is_same_v<T, double> ? T(0x1.8p52) : T(0x1.8p23);

/// exp_of_negative gives exp(kLeastExponent) for anything less, which keeps clear of denormals.
template <class T>
inline constexpr T kLeastExponent = std::is_same_v<T, double> ? T(-690) : T(-69);

#if defined(__AVX512F__)
/// exp(x) = 2^n 2^(j / 16) exp(r), where one instruction looks up the middle factor. That leaves r
/// so small that five terms are enough.
MIXSCOUT_INLINE Pack<double> exp_by_table(Pack<double> x) {
  static constexpr double kPowers[] = {1.0,
                                       1.0442737824274138,
                                       1.0905077326652577,
                                       1.1387886347566916,
                                       1.189207115002721,
                                       1.241857812073484,
                                       1.2968395546510096,
                                       1.3542555469368927,
                                       1.4142135623730951,
                                       1.4768261459394993,
                                       1.5422108254079407,
                                       1.6104903319492543,
                                       1.681792830507429,
                                       1.7562521603732995,
                                       1.8340080864093424,
                                       1.9152065613971474};
  constexpr double kToSixteenths = kRounder<double> / 16;
  const Pack<double> shifted = pmadd(x, broadcast(1.4426950408889634), broadcast(kToSixteenths));
  const Pack<double> exponent = shifted - kToSixteenths;
  const Pack<double> rest = pmadd(exponent, broadcast(-0.6931471805599453), x);
  const Pack<double> power =
      _mm512_permutex2var_pd(load(kPowers), _mm512_castpd_si512(shifted), load(kPowers + 8));
  Pack<double> series = broadcast(1. / 120);
  constexpr double kTerms[] = {1. / 24, 1. / 6, 0.5, 1};
  MIXSCOUT_UNROLL
  for (const double term : kTerms) series = pmadd(series, rest, broadcast(term));
  return _mm512_scalef_pd(pmadd(series, rest * power, power), exponent);
}
#endif

/// exp(x) for x <= 0, exactly 1 at 0. It needs no overflow handling and no division, which makes it
/// several times as quick as Eigen's. The relative error is about 1e-13 (5e-7 for float).
template <class T>
MIXSCOUT_INLINE Pack<T> exp_of_negative(Pack<T> x) {
  constexpr bool kDouble = std::is_same_v<T, double>;
  // Chebyshev fits on [-log 2 / 2, log 2 / 2], by rising power.
  constexpr double kFine[] = {1.0,
                              1.0,
                              0.49999999999797906,
                              0.166666666666483,
                              0.041666666890981904,
                              0.00833333335371942,
                              0.0013888821672653597,
                              0.0001984120875246986,
                              2.4876166784942655e-05,
                              2.7625104515531025e-06};
  constexpr double kCoarse[] = {
      1.0, 1.0, 0.49999372092113886, 0.16666577018959405, 0.04187565219889235, 0.00836317418011074};
  const auto term = [&](int power) {
    return broadcast(T(kDouble ? kFine[power] : kCoarse[power]));
  };
  constexpr int kDegree = kDouble ? 9 : 5;
  using Word = std::conditional_t<kDouble, std::uint64_t, std::uint32_t>;
  using Bits = typename VectorOf<Word, kLanes<T>>::Type;

  x = pmax(x, broadcast(kLeastExponent<T>));
#if defined(__AVX512F__)
  if constexpr (kDouble) return exp_by_table(x);
#endif
  const Pack<T> shifted = pmadd(x, broadcast(T(1.4426950408889634)), broadcast(kRounder<T>));
  const Pack<T> rest = pmadd(shifted - kRounder<T>, broadcast(T(-0.6931471805599453)), x);
  // The even and the odd powers are summed side by side, which halves the wait for results.
  const Pack<T> square = rest * rest;
  Pack<T> odd = term(kDegree);
  Pack<T> even = term(kDegree - 1);
  MIXSCOUT_UNROLL
  for (int power = kDegree - 2; power > 0; power -= 2) {
    odd = pmadd(odd, square, term(power));
    even = pmadd(even, square, term(power - 1));
  }
  const Pack<T> series = pmadd(odd, rest, even);
  // The low bits of `shifted` hold the power of two, which is added to the exponent field.
  return reinterpret_cast<Pack<T>>(reinterpret_cast<Bits>(series) +
                                   (reinterpret_cast<Bits>(shifted) << (kDouble ? 52 : 23)));
}

/// log(x) for finite x >= 1, in place. It handles no special values, which makes it about twice as
/// quick as Eigen's. The relative error is about 1e-15 (1e-7 for float). Each step waits for the
/// one before it, so several vectors take their steps side by side.
template <class T, int N>
MIXSCOUT_INLINE void logs_from_one(Pack<T> (&x)[N]) {
  constexpr bool kDouble = std::is_same_v<T, double>;
  constexpr int kFractionBits = kDouble ? 52 : 23;
  using Word = std::conditional_t<kDouble, std::uint64_t, std::uint32_t>;
  using Bits = typename VectorOf<Word, kLanes<T>>::Type;
  const auto bits_of = [](Pack<T> value) { return reinterpret_cast<Bits>(value); };
  // log m = 2 atanh s = s (2 + 2 s^2 / 3 + ...), by a Chebyshev fit in s^2.
  constexpr double kFine[] = {2.0000000000000004, 0.6666666666655292,  0.40000000061741614,
                              0.2857141602110767, 0.22223434547517906, 0.18121934431215214,
                              0.16837659970680488};
  constexpr double kCoarse[] = {1.9999999986313182, 0.6666681533815119, 0.3997485051751905,
                                0.29924390479144986};
  constexpr int kDegree = kDouble ? 6 : 3;
  const auto term = [&](int power) {
    return broadcast(T(kDouble ? kFine[power] : kCoarse[power]));
  };

  Pack<T> s[N], series[N];
  MIXSCOUT_UNROLL
  for (int v = 0; v < N; ++v) {
    // x = 2^power m, with m from sqrt(1/2) to sqrt(2).
    const Bits power = (bits_of(x[v]) - bits_of(broadcast(T(0.7071067811865476)))) >> kFractionBits;
    const Pack<T> m = reinterpret_cast<Pack<T>>(bits_of(x[v]) - (power << kFractionBits));
    s[v] = (m - T(1)) / (m + T(1));
    x[v] = (reinterpret_cast<Pack<T>>(power + bits_of(broadcast(kRounder<T>))) -
            kRounder<T>)*T(0.6931471805599453);
    series[v] = term(kDegree);
  }
  MIXSCOUT_UNROLL
  for (int power = kDegree - 1; power >= 0; --power) {
    MIXSCOUT_UNROLL
    for (int v = 0; v < N; ++v) series[v] = pmadd(series[v], s[v] * s[v], term(power));
  }
  MIXSCOUT_UNROLL
  for (int v = 0; v < N; ++v) x[v] = pmadd(s[v], series[v], x[v]);
}

template <class T>
MIXSCOUT_INLINE Pack<T> log_from_one(Pack<T> x) {
  Pack<T> one[] = {x};
  logs_from_one<T>(one);
  return one[0];
}

/// These lanes of a followed by b.
template <class T, int... Lane>
MIXSCOUT_INLINE Pack<T> pick_lanes(Pack<T> a, Pack<T> b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Lane...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){Lane...});
#endif
}

/// Runs of Step lanes taken in turn from a and b: the first of each pair of runs, or the second.
template <class T, int Step, int Second, int... Lane>
MIXSCOUT_INLINE Pack<T> alternate(Pack<T> a, Pack<T> b, std::integer_sequence<int, Lane...>) {
  return pick_lanes<T, ((Lane & Step ? kLanes<T> + Lane - Step : Lane) + Second * Step)...>(a, b);
}

/// The even lanes of a and then of b, or the odd ones.
template <class T, int Odd, int... Lane>
MIXSCOUT_INLINE Pack<T> every_other(Pack<T> a, Pack<T> b, std::integer_sequence<int, Lane...>) {
  return pick_lanes<T, (2 * Lane + Odd)...>(a, b);
}

/// Transposes a square of vectors, in half the shuffles that Eigen's AVX-512 version takes.
template <class T, int Step = 1>
MIXSCOUT_INLINE void transpose(Pack<T> (&square)[kLanes<T>]) {
  if constexpr (Step < kLanes<T>) {
    constexpr auto kEachLane = std::make_integer_sequence<int, kLanes<T>>{};
    MIXSCOUT_UNROLL
    for (int i = 0; i < kLanes<T>; ++i) {
      if ((i & Step) != 0) continue;
      const Pack<T> first = square[i];
      square[i] = alternate<T, Step, 0>(first, square[i + Step], kEachLane);
      square[i + Step] = alternate<T, Step, 1>(first, square[i + Step], kEachLane);
    }
    transpose<T, 2 * Step>(square);
  }
}

template <int N>
using Count = std::integral_constant<int, N>;

/// Calls body(Count<n>) for a run-time n in 1..Most.
template <int Most, class Body>
MIXSCOUT_INLINE void with_count(int n, Body&& body) {
  if (n == Most) {
    body(Count<Most>{});
  } else if constexpr (Most > 1) {
    with_count<Most - 1>(n, body);
  }
}

/// Calls body(start, Count<size>) for blocks of Block that cover [0, n). A short block comes first.
template <int Block, class Body>
MIXSCOUT_INLINE void for_each_block(int n, Body&& body) {
  const int odd = n % Block;
  if constexpr (Block > 1) {
    if (odd != 0) with_count<Block - 1>(odd, [&](auto size) { body(0, size); });
  }
  for (int start = odd; start < n; start += Block) body(start, Count<Block>{});
}

constexpr Size round_up(Size n, Size multiple) { return (n + multiple - 1) / multiple * multiple; }

}  // namespace mixscout::kernels::MIXSCOUT_ISA
