# Python's tests, on the package in the build folder. They also run by `pytest` alone, on an installed package.
if(NOT TARGET tilewright_python)
  add_test(NAME python.all COMMAND ${CMAKE_COMMAND} -E echo "skipped: TILEWRIGHT_PYTHON is not set")
  set_tests_properties(python.all PROPERTIES LABELS python SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()
add_custom_target(tests_python DEPENDS tilewright_python tilewright)

# One process for each line, since importing a framework takes longer than most tests.
function(add_pytest name)
  add_test(NAME python.${name} COMMAND ${TILEWRIGHT_PYTHON} -m pytest -q -rs -p no:cacheprovider ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python.${name} PROPERTIES
    LABELS python TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "(^|\n)[0-9]+ skipped"
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;OMP_NUM_THREADS=1")
endfunction()

add_pytest(arrays test_layout.py test_matmul.py test_quantize.py test_jax.py test_publish.py test_counters.py
           test_imports.py test_tune.py)
add_pytest(torch test_torch.py test_gradients.py test_nn.py test_compile.py test_benchmarks.py test_manual.py)
add_pytest(linear test_linear.py test_weight.py test_experts.py)
add_pytest(fast_path test_fast_path.py)
add_pytest(checkpoints test_checkpoints.py)
add_pytest(layers test_convert.py test_fallback.py test_settings.py test_observers.py test_libraries.py)
add_pytest(models test_families.py test_quantized_models.py test_pretrained.py test_generate.py)
add_pytest(fusion test_fusion.py)
add_pytest(tensor_parallel test_tensor_parallel.py)
add_pytest(ptx test_ptx.py test_triton.py)
add_pytest(mock_gpu test_mock_gpu.py)
add_pytest(gpt2 test_gpt2.py)
add_pytest(frameworks.gpu test_gpu.py test_gpu_fast_path.py test_gpu_layers.py test_gpu_linear.py)
