cmake_minimum_required(VERSION 3.21...4.0)
project(mixscout VERSION 0.1.0 LANGUAGES CXX)

option(MIXSCOUT_PYTHON "Build the Python extension" OFF)
option(MIXSCOUT_TESTS "Build the C++ tests" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# The suffix finds the cmeel-eigen build requirement; the same line finds a system Eigen.
find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "mixscout needs Eigen 3.4 or later, and found ${Eigen3_VERSION}")
endif()
# Likewise the nlohmann-json build requirement, which has headers and no CMake package.
find_path(MIXSCOUT_JSON_INCLUDE_DIR nlohmann/json_fwd.hpp PATH_SUFFIXES nlohmann_json/include REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(cpp)
include(cmake/install.cmake)
if(MIXSCOUT_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(MIXSCOUT_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
