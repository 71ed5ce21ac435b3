if(NOT TILEWRIGHT_STARTER)  # which has too few kernels to choose among
  tilewright_add_test(tune_test SOURCES tune_test.cpp LIBRARIES tilewright_tune cli_test_support)
  tilewright_add_test(tune_gpu_test SOURCES gpu_test.cpp LIBRARIES cli_test_support NEEDS_GPU)
  set_property(SOURCE tune_test.cpp gpu_test.cpp APPEND PROPERTY COMPILE_OPTIONS -O0)
endif()
