cmake_minimum_required(VERSION 3.21...4.0)
project(mixscout_tour LANGUAGES CXX)
enable_testing()

set(MIXSCOUT_SOURCE_DIR "" CACHE PATH "A clone of mixscout to build; empty finds an installed one")
if(MIXSCOUT_SOURCE_DIR)
  add_subdirectory(${MIXSCOUT_SOURCE_DIR} mixscout)
else()
  find_package(mixscout 0.1 CONFIG REQUIRED)
endif()

add_executable(tour tour.cpp)
target_link_libraries(tour PRIVATE mixscout::mixscout)
add_test(NAME tour COMMAND tour)

add_executable(apply apply.cpp)
target_link_libraries(apply PRIVATE mixscout::mixscout)
