# The command. Each subcommand has a file named after it, and a line in main.cpp.
add_executable(tilewright
  main.cpp
  bench.cpp
  check.cpp
  draw.cpp
  $<$<TARGET_EXISTS:tilewright_explain>:explain.cpp>
  gemm.cpp gemm_conversion.cpp gemm_operands.cpp gemm_run.cpp gemm_source.cpp gemm_types.cpp
  layout.cpp
  lesson.cpp
  linear.cpp linear_operands.cpp linear_run.cpp
  quantize.cpp
  save.cpp
  selftest.cpp
  tune.cpp
)
target_link_libraries(tilewright PRIVATE
  tilewright_bench tilewright_calc tilewright_check tilewright_draw tilewright_gemm tilewright_reference tilewright_io
  $<TARGET_NAME_IF_EXISTS:tilewright_explain> tilewright_selftest tilewright_tune CLI11::CLI11 fmt::fmt-header-only
  nlohmann_json::nlohmann_json
)
target_compile_definitions(tilewright PRIVATE TILEWRIGHT_VERSION="${PROJECT_VERSION}"
                           TILEWRIGHT_WITH_EXPLAIN=$<TARGET_EXISTS:tilewright_explain>)
if(NOT TILEWRIGHT_SANITIZE)
  target_compile_options(tilewright PRIVATE -O1)  # nothing here is hot, and CLI11 is slow to optimise
endif()
target_link_libraries(tilewright PRIVATE tilewright_ladder_catalogue)
tilewright_compile_together(tilewright)
set_target_properties(tilewright PROPERTIES UNITY_BUILD_BATCH_SIZE 0)  # so that CLI11 is compiled once
