// Allocation of per-row results.
#pragma once

#include <memory>

#include "mixscout/types.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace mixscout {

/// An uninitialised array. With small pages, faulting it in would take longer than computing it.
template <class Array>
Array large_array(Index rows, Index columns) {
  Array array(rows, columns);
#ifdef __linux__
  constexpr std::size_t kHugePage = 2 << 20;
  void* start = array.data();
  std::size_t bytes = array.size() * sizeof(typename Array::Scalar);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
  return array;
}

}  // namespace mixscout
