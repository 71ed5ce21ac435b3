# `tilewright check`. tilewright_check builds and runs a user's program, which is compiled against cuda/ and
# linked with tilewright_check_runtime.
add_library(tilewright_check STATIC driver.cpp naming.cpp process.cpp rewrite.cpp tokens.cpp)
target_link_libraries(tilewright_check PRIVATE
  tilewright_io tilewright_sim fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_include_directories(tilewright_check PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(tilewright_check PRIVATE -O0)  # cold
tilewright_compile_together(tilewright_check)

# A program sees __CUDACC__ and __CUDA_ARCH__, so that its device code is what gets checked. Our own headers
# must not, so each is reached through a wrapper that hides them.
set(wrappers ${CMAKE_CURRENT_BINARY_DIR}/include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*)
foreach(header IN LISTS headers)
  configure_file(wrapper.hpp.in ${wrappers}/${header} @ONLY)
endforeach()
foreach(header cuda.h cuda_runtime_api.h cuda_profiler_api.h device_functions.h device_launch_parameters.h
               builtin_types.h device_atomic_functions.h host_defines.h math_functions.h
               cuda_pipeline.h cuda_pipeline_primitives.h driver_types.h math_constants.h vector_functions.h vector_types.h)
  file(CONFIGURE OUTPUT ${wrappers}/${header} CONTENT "#include <cuda_runtime.h>\n")
endforeach()

foreach(header memcpy_async.h reduce.h scan.h)
  file(CONFIGURE OUTPUT ${wrappers}/cooperative_groups/${header} CONTENT "#include <cooperative_groups.h>\n")
endforeach()

tilewright_ship(check/cuda FOLDER cuda)
tilewright_ship(check/wrappers FOLDER ${wrappers})

# With DWARF 5, addr2line 2.40 gives some lines of a header the name of the main file.
set(compile_flags -O1 -gdwarf-4 -g1 -fsanitize=thread,alignment,bounds --param=tsan-instrument-func-entry-exit=1
  --param=tsan-distinguish-volatile=1 -fno-strict-aliasing -fno-omit-frame-pointer -fno-optimize-sibling-calls
  -fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-memset -fno-tree-sra -Wno-psabi)
set(link_flags "")

tilewright_ship(libtilewright_sim.a LIBRARY tilewright_sim)
tilewright_ship(libboost_context.a LIBRARY Boost::context)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT TILEWRIGHT_SANITIZE)
  # sim::hook::launch, which the runtime wraps. The command's tests fail to link if this name goes stale.
  set(launch _ZN10tilewright3sim4hook6launchERKNS_6on_cpu12LaunchConfigEPFvPvES6_)
  add_library(tilewright_check_runtime STATIC api.cpp memory.cpp runtime.cpp)
  target_compile_options(tilewright_check_runtime PRIVATE -O0)  # cold; and the lines of copies need frame pointers
  tilewright_compile_together(tilewright_check_runtime)
  target_compile_definitions(tilewright_check_runtime PRIVATE LAUNCH_SYMBOL="${launch}")
  target_link_libraries(tilewright_check_runtime PRIVATE tilewright_headers fmt::fmt-header-only)
  tilewright_ship(libtilewright_checked.a LIBRARY tilewright_checked)
  tilewright_ship(libtilewright_check_runtime.a LIBRARY tilewright_check_runtime)
  set(link_flags -no-pie -pthread -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=${launch})
endif()

foreach(flags compile_flags link_flags)
  list(TRANSFORM ${flags} REPLACE "^(.+)$" "R\"(\\1)\"")
  list(JOIN ${flags} ", " ${flags})
endforeach()
file(READ check_build.hpp.in template)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS check_build.hpp.in)
string(CONFIGURE "${template}" content @ONLY)
file(GENERATE OUTPUT check_build.hpp CONTENT "${content}")

include(${PROJECT_SOURCE_DIR}/cmake/check.cmake)
