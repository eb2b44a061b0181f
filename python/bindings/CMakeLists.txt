find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE mixscout::mixscout)
# Nothing here is hot, so favour a short build: parse pybind11 and Eigen once, and optimise lightly.
target_compile_options(_core PRIVATE -O1 -Wall -Wextra)
set_target_properties(
  _core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                   INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib")

install(TARGETS _core LIBRARY DESTINATION . COMPONENT python)
