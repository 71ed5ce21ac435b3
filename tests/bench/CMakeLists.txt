tilewright_add_test(bench_test SOURCES bench_test.cpp LIBRARIES tilewright_bench_core nlohmann_json::nlohmann_json)

set(bench ${PROJECT_SOURCE_DIR}/src/tools/bench)
if(TILEWRIGHT_WITH_CUDA)  # without which the reference has no memory of a device
  tilewright_add_kernel_test(bench_kernels_test
    KERNELS ${bench}/kernels.cu ARCHITECTURES ${TILEWRIGHT_GPU_ARCHITECTURES} SIMULATED 75
    SOURCES kernels_test.cpp ${bench}/reference.cpp
    LIBRARIES tilewright_bench_core
  )
endif()

# The runner itself, against stand-ins for the CUDA runtime, cuBLASLt and the GEMM library.
if(TARGET tilewright_bench_runner)
  add_library(fake_cublaslt SHARED fake_cublaslt.cpp)
  target_link_libraries(fake_cublaslt PRIVATE tilewright_headers)
  target_include_directories(fake_cublaslt SYSTEM PRIVATE ${TILEWRIGHT_CUDA_INCLUDE_DIR})
  # Once the test has loaded it, it answers to the real library's name.
  set_target_properties(fake_cublaslt PROPERTIES
    OUTPUT_NAME cublasLt
    SOVERSION ${TILEWRIGHT_CUDA_MAJOR}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  )

  add_library(fake_baseline MODULE fake_baseline.cpp)
  target_link_libraries(fake_baseline PRIVATE tilewright_headers)

  set(swiglu _ZN10tilewright5bench6swigluEiPKvPvllS3_)
  tilewright_add_test(bench_runner_test
    SOURCES runner_test.cpp fake_cuda.cpp ${bench}/reference.cpp
    LIBRARIES tilewright_bench_runner
  )
  target_link_libraries(bench_runner_test PRIVATE test_on_simulator bench_kernels_test_kernels)
  # The stand-ins come before the runtime's own functions. The simulator runs a kernel at once, so the test's own
  # swiglu puts the kernel on the stand-in's stream.
  target_link_options(bench_runner_test PRIVATE LINKER:--allow-multiple-definition LINKER:--wrap=${swiglu})
  target_compile_definitions(bench_runner_test PRIVATE SWIGLU="${swiglu}")
  target_compile_definitions(bench_runner_test PRIVATE FAKE_CUBLASLT="$<TARGET_FILE:fake_cublaslt>"
                             FAKE_BASELINE="$<TARGET_FILE:fake_baseline>")
  add_dependencies(bench_runner_test fake_cublaslt fake_baseline)
  set_target_properties(bench_runner_test PROPERTIES ENABLE_EXPORTS ON)  # those two call into it
endif()
