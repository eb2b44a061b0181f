include(GenerateExportHeader)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/kernels/[^/]*$")

# Always shared, with hidden symbols: the library's Eigen code must not merge with that of a
# program compiled for another instruction set.
add_library(mixscout SHARED ${sources})
add_library(mixscout::mixscout ALIAS mixscout)
set_target_properties(mixscout PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
generate_export_header(mixscout EXPORT_FILE_NAME include/mixscout/export.hpp)
target_compile_features(mixscout PUBLIC cxx_std_20)
target_compile_definitions(mixscout PRIVATE MIXSCOUT_VERSION="${PROJECT_VERSION}")
target_compile_options(mixscout PRIVATE -Wall -Wextra -fno-math-errno)
# A parent project that names no build type should still get a fast library.
target_compile_options(mixscout PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")
target_include_directories(
  mixscout
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
         $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>
  PRIVATE src)
target_link_libraries(mixscout PUBLIC Eigen3::Eigen PRIVATE Threads::Threads)
file(GLOB io_sources src/io/*.cpp)
set_source_files_properties(${io_sources} PROPERTIES INCLUDE_DIRECTORIES ${MIXSCOUT_JSON_INCLUDE_DIR})
# Saves a third of each file's time. A compiler cache saves more, and does not work with this.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  target_precompile_headers(mixscout PRIVATE <Eigen/Core> <algorithm> <condition_variable> <map>
                            <memory> <optional> <span> <thread>)
endif()

# Compiles the one kernel source for an instruction set. Eigen's namespace is renamed and the object
# is always optimised, so that it shares no inline function with code for another set.
function(mixscout_add_kernels name)
  set(target mixscout_kernels_${name})
  add_library(${target} OBJECT src/kernels/kernels.cpp)
  set_target_properties(
    ${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                         INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_definitions(${target} PRIVATE MIXSCOUT_ISA=${name} Eigen=Eigen_${name} NDEBUG)
  # The warnings left out are raised by the intrinsics' own headers.
  target_compile_options(${target} PRIVATE -O3 -Wall -Wextra -Wno-ignored-attributes -Wno-uninitialized
                                           $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>
                                           -fno-math-errno ${ARGN})
  target_include_directories(${target} PRIVATE include src)
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  target_sources(mixscout PRIVATE $<TARGET_OBJECTS:${target}>)
  set_property(GLOBAL APPEND PROPERTY MIXSCOUT_KERNEL_TARGETS ${target})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  mixscout_add_kernels(baseline)
  mixscout_add_kernels(avx2 -mavx2 -mfma -mbmi -mpopcnt)
  mixscout_add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mbmi -mpopcnt)
  target_compile_definitions(mixscout PRIVATE MIXSCOUT_X86_KERNELS)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  mixscout_add_kernels(neon)
  target_compile_definitions(mixscout PRIVATE MIXSCOUT_NEON_KERNELS)
else()
  mixscout_add_kernels(baseline)
endif()
