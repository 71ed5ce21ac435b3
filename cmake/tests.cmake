# Test binaries. Each lands in <build>/tests/. The folder under tests/ that declares it is its CTest label, and
# the target tests_<folder> builds all of that folder's binaries.

find_package(GTest REQUIRED)
include(GoogleTest)

if(TILEWRIGHT_WITH_CUDA)
  add_library(tilewright_gpu_test_main STATIC ${PROJECT_SOURCE_DIR}/tests/support/gpu_main.cpp)
  target_link_libraries(tilewright_gpu_test_main PUBLIC GTest::gtest tilewright_cuda)
endif()

# Test bodies run for milliseconds and compile for seconds.
function(_tilewright_compile_quickly target)
  if(NOT TILEWRIGHT_SANITIZE)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  endif()
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(LENGTH sources count)
  if(count GREATER 1)
    tilewright_compile_together(${target})
  endif()
endfunction()

function(_tilewright_register_test target suffix)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME area)
  if(NOT TARGET tests_${area})
    add_custom_target(tests_${area})
  endif()
  add_dependencies(tests_${area} ${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  set(properties LABELS ${area} TIMEOUT 600)
  if(TILEWRIGHT_CONFORMANCE_DIR)
    list(APPEND properties ENVIRONMENT TILEWRIGHT_CONFORMANCE_DIR=${TILEWRIGHT_CONFORMANCE_DIR})
  endif()
  gtest_discover_tests(${target} TEST_PREFIX ${area}. TEST_SUFFIX "${suffix}" NO_PRETTY_VALUES
                       DISCOVERY_TIMEOUT 60 PROPERTIES ${properties})
endfunction()

# tilewright_add_test(<name> SOURCES <file.cpp>... [LIBRARIES <target>...] [NEEDS_GPU])
# A GoogleTest binary. With NEEDS_GPU it is built only with CUDA, and its tests are skipped without a card.
function(tilewright_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NEEDS_GPU" "" "SOURCES;LIBRARIES")
  set(main GTest::gtest_main)
  set(suffix "")
  if(arg_NEEDS_GPU)
    if(NOT TILEWRIGHT_WITH_CUDA)
      return()
    endif()
    set(main tilewright_gpu_test_main)
    set(suffix .gpu)
  endif()
  add_executable(${name} ${arg_SOURCES})
  _tilewright_compile_quickly(${name})
  target_link_libraries(${name} PRIVATE tilewright_headers ${arg_LIBRARIES} GTest::gmock ${main})
  _tilewright_register_test(${name} "${suffix}")
endfunction()

# tilewright_add_kernel_test(<name> KERNELS <file.cu>... [SOURCES <file.cpp>...] [LIBRARIES <target>...]
#                            [ARCHITECTURES <architecture>...])
# Two GoogleTest binaries, <name>_sim and <name>_gpu. KERNELS are compiled once for each. SOURCES are compiled
# once for both, by the host compiler: tests written there call plain functions of the KERNELS, which keeps
# GoogleTest's header out of nvcc.
function(tilewright_add_kernel_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "KERNELS;SOURCES;LIBRARIES;ARCHITECTURES")
  set(libraries tilewright_headers ${arg_LIBRARIES} GTest::gmock)
  if(arg_SOURCES)
    add_library(${name}_host OBJECT ${arg_SOURCES})
    _tilewright_compile_quickly(${name}_host)
    target_link_libraries(${name}_host PRIVATE ${libraries})
    list(PREPEND libraries ${name}_host)
  endif()

  add_executable(${name}_sim)
  tilewright_add_kernels(${name}_sim SIM_ONLY SOURCES ${arg_KERNELS})
  target_link_libraries(${name}_sim PRIVATE ${libraries} GTest::gtest_main)
  _tilewright_register_test(${name}_sim .sim)

  tilewright_gpu_architectures(architectures ${arg_ARCHITECTURES})
  if(architectures)
    add_executable(${name}_gpu)
    tilewright_add_kernels(${name}_gpu GPU_ONLY SOURCES ${arg_KERNELS} ARCHITECTURES ${architectures})
    target_link_libraries(${name}_gpu PRIVATE ${libraries} tilewright_gpu_test_main)
    _tilewright_register_test(${name}_gpu .gpu)
  endif()
endfunction()

# tilewright_add_mistakes_tests(<area> [<most bytes of an error>])
# Compiles each block of tests/<area>/mistakes.cpp with g++ and with nvcc, and checks the error that it gives.
function(tilewright_add_mistakes_tests area)
  set(host ${CMAKE_CXX_COMPILER} -fsyntax-only)
  set(nvcc ${CMAKE_CUDA_COMPILER} -x cu -ptx -o ${CMAKE_CURRENT_BINARY_DIR}/mistakes.ptx)
  set(compilers "")
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    list(APPEND compilers host)
  endif()
  tilewright_gpu_architectures(architectures 90a)
  if(architectures)
    list(APPEND compilers nvcc)
  endif()
  foreach(compiler IN LISTS compilers)
    add_test(NAME ${area}_mistakes_${compiler}
      COMMAND ${CMAKE_COMMAND} "-DCOMPILER=${${compiler}}" -DSOURCE=tests/${area}/mistakes.cpp
              -DMOST_BYTES=${ARGN} -P tests/support/check_mistakes.cmake
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${area}_mistakes_${compiler} PROPERTIES LABELS ${area})
  endforeach()
endfunction()
