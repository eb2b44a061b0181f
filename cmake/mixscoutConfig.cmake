include(CMakeFindDependencyMacro)

# The hint and the suffix find a cmeel-eigen that is installed beside the wheel.
find_dependency(Eigen3 CONFIG HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../.."
                PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)

include("${CMAKE_CURRENT_LIST_DIR}/mixscoutTargets.cmake")
