find_package(doctest 2.4 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# The library hides its insides, so the tests link its object files and not the library.
add_executable(mixscout_tests ${sources} $<TARGET_OBJECTS:mixscout>)
target_compile_features(mixscout_tests PRIVATE cxx_std_20)
target_include_directories(mixscout_tests PRIVATE $<TARGET_PROPERTY:mixscout,INCLUDE_DIRECTORIES>)
target_link_libraries(mixscout_tests PRIVATE Eigen3::Eigen doctest::doctest Threads::Threads)
# Only the slow formulas run here, so favour a short build and keep Eigen's assertions.
target_compile_options(mixscout_tests PRIVATE -O1 -UNDEBUG -Wall -Wextra)
target_compile_definitions(mixscout_tests PRIVATE MIXSCOUT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
set_target_properties(mixscout_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

get_property(kernel_targets GLOBAL PROPERTY MIXSCOUT_KERNEL_TARGETS)
foreach(target IN LISTS kernel_targets)
  target_sources(mixscout_tests PRIVATE $<TARGET_OBJECTS:${target}>)
  string(REPLACE mixscout_kernels_ "" isa ${target})
  add_test(NAME mixscout.${isa} COMMAND mixscout_tests)
  set_tests_properties(mixscout.${isa} PROPERTIES ENVIRONMENT MIXSCOUT_ISA=${isa} SKIP_RETURN_CODE 77)
  add_test(NAME mixscout.symbols.${isa}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa} -DOBJECT=$<TARGET_OBJECTS:${target}>
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
endforeach()
