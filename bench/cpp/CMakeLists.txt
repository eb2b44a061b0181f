cmake_minimum_required(VERSION 3.21...4.0)
project(mixscout_bench LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(Threads REQUIRED)
find_package(mixscout CONFIG REQUIRED)

add_executable(peak peak.cpp)
target_compile_options(peak PRIVATE -march=native -ffp-contract=fast)
target_link_libraries(peak PRIVATE Threads::Threads)

add_executable(calls calls.cpp)
target_link_libraries(calls PRIVATE mixscout::mixscout)
