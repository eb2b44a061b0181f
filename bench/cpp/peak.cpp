// Prints the float64 operations per second of fused multiply-adds that never leave the registers.
// Usage: peak THREADS
#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 8;
#elif defined(__AVX__)
constexpr int kLanes = 4;
#else
constexpr int kLanes = 2;
#endif
using Packet = double __attribute__((vector_size(kLanes * sizeof(double))));

// Enough independent sums to hide the latency, and few enough for sixteen registers.
constexpr int kChains = 12;
constexpr long kRounds = 4'000'000;

void multiply_and_add() {
  volatile double opaque = 0.5;  // Keeps the compiler from folding or dropping the loop.
  const Packet factor = Packet{} + opaque;
  std::array<Packet, kChains> sums{};
  for (Packet& sum : sums) {
    sum += opaque;
  }
  for (long round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (Packet& sum : sums) {
      sum = (sum * factor) + factor;
    }
  }
  for (const Packet& sum : sums) {
    for (int lane = 0; lane < kLanes; ++lane) {
      opaque = sum[lane];
    }
  }
}

double flops(int n_threads) {
  const auto began = std::chrono::steady_clock::now();
  std::vector<std::jthread> team(n_threads);
  std::ranges::generate(team, [] { return std::jthread(multiply_and_add); });
  team.clear();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
  return 2.0 * kLanes * kChains * kRounds * n_threads / elapsed.count();
}

}  // namespace

int main(int argc, char** argv) {
  const int n_threads = argc > 1 ? std::stoi(argv[1]) : 1;
  double best = 0;
  for (int repeat = 0; repeat < 100; ++repeat) {
    best = std::max(best, flops(n_threads));
  }
  std::cout << best << '\n';
}
