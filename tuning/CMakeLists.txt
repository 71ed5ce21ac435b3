# Fits the plans' cost models to timings. These programs are for those who tune, and are not installed.
add_library(tilewright_fit STATIC fit.cpp gemm_timings.cpp layer_row.cpp linear_timings.cpp timings.cpp)
target_link_libraries(tilewright_fit PUBLIC tilewright_plan tilewright_linear_plan tilewright_io
                      PRIVATE tilewright_bench_core tilewright_gemm)
target_include_directories(tilewright_fit PUBLIC ${PROJECT_SOURCE_DIR})
tilewright_compile_together(tilewright_fit)

add_executable(fit_rates fit_rates.cpp)
target_link_libraries(fit_rates PRIVATE tilewright_fit CLI11::CLI11)

if(TARGET tilewright_bench_runner)
  add_executable(time_layers time_layers.cpp)
  target_link_libraries(time_layers PRIVATE tilewright_fit tilewright_bench tilewright_gemm CLI11::CLI11)
endif()
set_source_files_properties(fit_rates.cpp time_layers.cpp PROPERTIES COMPILE_OPTIONS -O0)  # cold
