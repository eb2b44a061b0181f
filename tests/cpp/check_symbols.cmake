# Fails if a kernel object could run its instructions on a CPU that lacks them: through a weak
# symbol, which the linker may pick for another object too, or through a static initialiser.
execute_process(COMMAND ${NM} --demangle --defined-only ${OBJECT} OUTPUT_VARIABLE table
                COMMAND_ERROR_IS_FATAL ANY)
if(NOT table MATCHES "kernels::${ISA}::kTable")
  message(FATAL_ERROR "${OBJECT} does not hold the ${ISA} kernels")
endif()

string(REGEX MATCHALL " [WVu] [^\n]*" faults "${table}")
# A name that holds the instruction set cannot occur in another object. The other two are the
# compilers' own support for exceptions.
list(FILTER faults EXCLUDE REGEX
     "kernels::${ISA}::|Eigen_${ISA}::|__gxx_personality|__clang_call_terminate")
string(REGEX MATCHALL "_GLOBAL__sub_I[^\n]*" initialisers "${table}")
list(APPEND faults ${initialisers})

if(faults)
  list(JOIN faults "\n" lines)
  message(FATAL_ERROR "The ${ISA} kernels leak:\n${lines}")
endif()
