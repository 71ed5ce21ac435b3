# What `tilewright selftest` has passed, and what `tilewright tune` has found. The command writes these records, and
# the GEMM library reads them.
add_library(tilewright_record STATIC identity.cpp record.cpp state.cpp tuning.cpp)
target_link_libraries(tilewright_record PRIVATE tilewright_cuda fmt::fmt-header-only ${CMAKE_DL_LIBS})
target_compile_options(tilewright_record PRIVATE -O0)  # cold
