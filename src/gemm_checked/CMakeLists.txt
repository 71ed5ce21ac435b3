# tilewright_gemm_checked: the GEMM library once more, static, for the simulator alone, and with its kernels
# instrumented for the checker. It shares the program's simulator, so sim::enable_checks() covers its launches.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR TILEWRIGHT_SANITIZE)
  return()
endif()

set(TILEWRIGHT_CHECKED_KERNELS "" CACHE STRING
    "A regular expression for the kernels of the checked GEMM library. Empty: those of the GEMM library")

set(gemm ${PROJECT_SOURCE_DIR}/src/gemm)
get_target_property(sources tilewright_gemm SOURCES)
list(FILTER sources EXCLUDE REGEX "^/")  # generated
list(TRANSFORM sources PREPEND ${gemm}/)
set(kernels ${sources})
list(FILTER kernels INCLUDE REGEX "\\.cu$")
list(FILTER sources INCLUDE REGEX "\\.cpp$")

tilewright_read_catalogue(lines ${TILEWRIGHT_CHECKED_KERNELS})
if(NOT lines)
  message(FATAL_ERROR "TILEWRIGHT_CHECKED_KERNELS=${TILEWRIGHT_CHECKED_KERNELS} matches no kernel of catalogue.def")
endif()
tilewright_bundle_kernels(bundles ${lines})
list(APPEND kernels ${bundles})
set(built "")
foreach(line IN LISTS lines)
  tilewright_parse_kernel(${line})
  string(APPEND built "ON_CPU(${name}, ${family}, ${fields})\n")
endforeach()
file(CONFIGURE OUTPUT built.def CONTENT "${built}")

add_library(tilewright_gemm_checked_kernels OBJECT EXCLUDE_FROM_ALL ${kernels})
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
target_link_libraries(tilewright_gemm_checked_kernels PRIVATE tilewright_checked)

get_target_property(libraries tilewright_gemm LINK_LIBRARIES)
list(REMOVE_ITEM libraries tilewright_cuda)
get_source_file_property(release ${gemm}/api.cpp TARGET_DIRECTORY tilewright_gemm COMPILE_DEFINITIONS)
add_library(tilewright_gemm_checked STATIC EXCLUDE_FROM_ALL ${sources} $<TARGET_OBJECTS:tilewright_gemm_checked_kernels>)
target_compile_options(tilewright_gemm_checked PRIVATE -O0)  # it only plans
tilewright_compile_together(tilewright_gemm_checked)
target_compile_definitions(tilewright_gemm_checked PRIVATE TILEWRIGHT_WITH_CUDA=0 ${release})
target_include_directories(tilewright_gemm_checked PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tilewright_gemm_checked PUBLIC tilewright_sim PRIVATE ${libraries}
                      INTERFACE $<LINK_ONLY:tilewright_checked>)
