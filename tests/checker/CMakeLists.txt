if(NOT TARGET tilewright_checked)
  return()
endif()

# Faulty kernels, each with its mended form.
tilewright_add_test(checker_pairs SOURCES everyday_test.cpp asynchronous_test.cpp counters_test.cpp
                    LIBRARIES tilewright_checked)

# The correct kernels of the other tests, in which the checker must find nothing.
set(kernels ../sim/threads_test.cu ../sim/copies_test.cu ../sim/mma_test.cu ../sim/pipeline_test.cu
            ../atom/instruction_kernels.cu ../atom/gemm_kernels.cu ../atom/hopper_kernels.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX SKIP_UNITY_BUILD_INCLUSION ON)
tilewright_add_test(checker_clean SOURCES clean.cpp ${kernels} ../sim/reference.cpp ../atom/kernel_test.cpp
                    LIBRARIES tilewright_checked)

# Every kernel of the catalogue, on the trials of ../gemm. Only the target's own kernel is instrumented.
add_library(checker_target OBJECT target_checked.cpp)
target_link_libraries(checker_target PRIVATE tilewright_checked)
set(trials ../gemm/trial.cpp ../gemm/random_trial.cpp)
add_library(checker_trials STATIC ${trials} $<TARGET_OBJECTS:checker_target>)
target_link_libraries(checker_trials PUBLIC tilewright_gemm_checked tilewright_harness fmt::fmt-header-only)
set(sources catalogue_test.cpp catalogue_trials.cpp mutation_test.cpp)
tilewright_add_test(checker_catalogue SOURCES ${sources} LIBRARIES checker_trials)
set_property(SOURCE ${sources} ${trials} speed.cpp APPEND PROPERTY COMPILE_OPTIONS -O0)
if(TILEWRIGHT_STARTER OR TILEWRIGHT_CHECKED_KERNELS)
  set(whole false)
else()
  set(whole true)
endif()
set_property(SOURCE mutation_test.cpp APPEND PROPERTY COMPILE_DEFINITIONS
             WHOLE_CATALOGUE=${whole} SOURCE_FOLDER="${PROJECT_SOURCE_DIR}/")

# The benchmark: 1024 cubed, then ten times the work in tiles, and in depth.
add_library(speed_main OBJECT speed.cpp)
target_link_libraries(speed_main PUBLIC tilewright_sim tilewright_harness fmt::fmt-header-only)
add_executable(simulator_speed ../gemm/target_sim.cpp)
target_link_libraries(simulator_speed PRIVATE speed_main gemm_trials)
add_executable(checker_speed)
target_link_libraries(checker_speed PRIVATE speed_main checker_trials)
set_target_properties(simulator_speed checker_speed PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(runs "")
foreach(program simulator_speed checker_speed)
  foreach(size 1024x1024x1024 10240x1024x1024 1024x1024x10240)
    list(APPEND runs COMMAND ${program} ${size})
  endforeach()
endforeach()
add_custom_target(bench_simulator ${runs} USES_TERMINAL)
