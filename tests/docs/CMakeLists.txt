# Runs the manual's C++ examples, as they stand there, on the simulator.
find_program(DOCS_PYTHON python3)
if(NOT DOCS_PYTHON OR TILEWRIGHT_STARTER)
  return()
endif()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages} extract.py)
execute_process(COMMAND ${DOCS_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/extract.py ${CMAKE_CURRENT_BINARY_DIR}
                COMMAND_ERROR_IS_FATAL ANY)
include_directories(${CMAKE_CURRENT_BINARY_DIR})

set(sources host_test.cpp kernel_test.cpp layout_test.cpp)
tilewright_add_test(docs_examples SOURCES ${sources} LIBRARIES tilewright_sim tilewright_gemm tilewright_harness)
add_executable(docs_program program.cpp)
target_link_libraries(docs_program PRIVATE tilewright_sim)
add_test(NAME docs.Program COMMAND docs_program)
set_tests_properties(docs.Program PROPERTIES LABELS docs PASS_REGULAR_EXPRESSION "^63\n")
# An example declares what it does not use, and reuses names.
set_property(SOURCE ${sources} program.cpp APPEND PROPERTY COMPILE_OPTIONS
             -O0 -fno-strict-aliasing -Wno-unused -Wno-unused-parameter -Wno-shadow)
