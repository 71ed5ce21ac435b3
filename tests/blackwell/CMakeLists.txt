tilewright_add_mistakes_tests(blackwell 4096)  # an MMA's name has many arguments, which each frame repeats

if(NOT TILEWRIGHT_STARTER)
  tilewright_add_test(blackwell_library_test SOURCES library_test.cpp ../gemm/target_sim.cpp LIBRARIES gemm_trials)
endif()

if(NOT TARGET tilewright_checked)
  return()
endif()

set(kernels blackwell_kernels.cu rubin_kernels.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX SKIP_UNITY_BUILD_INCLUSION ON)
tilewright_add_test(blackwell_test SOURCES ${kernels} kernel_test.cpp pairs_test.cpp faults_test.cpp layouts_test.cpp models_test.cpp
                    LIBRARIES tilewright_checked)
target_compile_definitions(blackwell_test PRIVATE TILEWRIGHT_TEST_BLACKWELL=1 TILEWRIGHT_TEST_RUBIN=1)
# No line of these is checked, and they compile several times faster so.
set_property(SOURCE kernel_test.cpp faults_test.cpp layouts_test.cpp models_test.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=thread -g0)
set_property(SOURCE faults_test.cpp layouts_test.cpp models_test.cpp APPEND PROPERTY COMPILE_OPTIONS -O0)

# The same kernels for their real cards: always assembled, and run where the build targets one.
function(add_for_card name architecture)
  tilewright_assemble(blackwell_test SOURCES ${name}_kernels.cu ARCHITECTURE ${architecture} INSTRUCTIONS ${ARGN})
  tilewright_gpu_architectures(targets ${architecture})
  if(targets)
    tilewright_add_test(${name}_test_gpu NEEDS_GPU SOURCES kernel_test.cpp LIBRARIES tilewright_sim)
    tilewright_add_kernels(${name}_test_gpu GPU_ONLY SOURCES ${name}_kernels.cu ARCHITECTURES ${architecture})
    string(TOUPPER ${name} card)
    target_compile_definitions(${name}_test_gpu PRIVATE TILEWRIGHT_TEST_${card}=1)
  endif()
endfunction()
add_for_card(blackwell 100a UTCHMMA UTCIMMA.2CTA UTCQMMA UTCOMMA.2CTA UTCCP UTCBAR LDTM STTM UTMALDG.*2CTA)
add_for_card(rubin 107f UTCQMMA UTCOMMA.2CTA.*B_KEEP UTCOMMA.2CTA.*B_REUSE)
tilewright_assemble(blackwell_test SOURCES spellings.cu ARCHITECTURE 107f
                    INSTRUCTIONS STTM.16dp256bit UTCCP UTCOMMA.*B_REUSE UTCBAR)
