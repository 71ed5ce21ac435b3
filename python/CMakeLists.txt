# The package's native module. pip builds it into a wheel; with TILEWRIGHT_PYTHON it joins an ordinary build, and
# <build>/python is then a folder for PYTHONPATH.
if(NOT SKBUILD)
  set(Python_EXECUTABLE ${TILEWRIGHT_PYTHON})
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(tilewright_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  native/array.cpp native/batch.cpp native/conversion.cpp native/diagnosis.cpp native/experts_call.cpp
  native/fast_path.cpp native/gemm_call.cpp native/layer_call.cpp native/layer_fast_path.cpp native/library.cpp
  native/linear_call.cpp native/module.cpp native/torch.cpp native/weight.cpp)
target_link_libraries(tilewright_python PRIVATE tilewright_gemm tilewright_draw tilewright_sim)
add_dependencies(tilewright_python tilewright_launch_ptx)
target_compile_definitions(tilewright_python PRIVATE TILEWRIGHT_VERSION="${PROJECT_VERSION}")
target_link_options(tilewright_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(tilewright_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tilewright
  INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
get_target_property(libraries tilewright_python LINK_LIBRARIES)
list(FILTER libraries INCLUDE REGEX "^nanobind")
# Neither our warnings nor clang-tidy are for nanobind's own sources.
set_target_properties(${libraries} PROPERTIES COMPILE_FLAGS -w EXPORT_COMPILE_COMMANDS OFF)
tilewright_compile_together(tilewright_python ${libraries})  # which also lets the fast path be inlined

if(SKBUILD)
  install(TARGETS tilewright_python LIBRARY DESTINATION .)
  return()
endif()

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tilewright/bin)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_BINARY_DIR}/tilewright/include SYMBOLIC)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/libexec ${CMAKE_CURRENT_BINARY_DIR}/tilewright/libexec SYMBOLIC)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/tilewright ${CMAKE_CURRENT_BINARY_DIR}/tilewright/bin/tilewright SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tilewright/*)
list(FILTER sources EXCLUDE REGEX __pycache__)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/${source} SYMBOLIC)
endforeach()
