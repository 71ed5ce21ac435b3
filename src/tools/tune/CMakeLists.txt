# `tilewright tune`: times a row's launches with the benchmark's runner, and keeps the table of the winners.
add_library(tilewright_tune STATIC contest.cpp tune.cpp)
target_link_libraries(tilewright_tune PUBLIC tilewright_bench_core tilewright_gemm tilewright_record
                      PRIVATE fmt::fmt-header-only)
target_compile_options(tilewright_tune PRIVATE -O0)  # cold
tilewright_compile_together(tilewright_tune)
