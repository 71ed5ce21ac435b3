# Weights, linear layers and experts are part of the GEMM library.
if(TILEWRIGHT_STARTER)  # it is quick to build, and multiplies by a dequantized copy instead
  set(has_kernels 0)
else()
  set(has_kernels 1)
endif()
# The plan needs no kernel's code, so the programs in tuning/ can link it alone.
add_library(tilewright_linear_plan STATIC cost.cpp launch_shape.cpp plan.cpp)
target_link_libraries(tilewright_linear_plan PUBLIC tilewright_headers fmt::fmt-header-only)
target_compile_definitions(tilewright_linear_plan PUBLIC TILEWRIGHT_WITH_LINEAR_KERNELS=${has_kernels})

add_library(tilewright_linear OBJECT
  activation_gradient.cpp checkpoint.cpp experts.cpp export.cpp gemm_route.cpp layer.cpp linear.cpp prepare.cpp
  request.cpp tensors.cpp weight_memory.cpp)
target_link_libraries(tilewright_linear PRIVATE tilewright_linear_plan)
tilewright_compile_together(tilewright_linear_plan tilewright_linear)

add_library(tilewright_linear_kernels STATIC)
target_link_libraries(tilewright_linear_kernels PRIVATE tilewright_routing)
target_compile_definitions(tilewright_linear_kernels PRIVATE TILEWRIGHT_WITH_LINEAR_KERNELS=${has_kernels})
tilewright_add_kernels(tilewright_linear_kernels SIMULATED 75
  SOURCES kernels/activations.cu kernels/copy_tokens.cu kernels/packing.cu
          kernels/routing.cu kernels/unpacking.cu)
if(has_kernels)
  tilewright_add_kernels(tilewright_linear_kernels ARCHITECTURES 90a SIMULATED 90a
    SOURCES kernels/activating_gemm.cu kernels/gathering_gemm.cu kernels/gradient_gemm.cu)
  set(targets_mma_sync ARCHITECTURES 80+ SIMULATED 80 90a)
  set(targets_wgmma ARCHITECTURES 90a SIMULATED 90a)
  foreach(mainloop mma_sync wgmma)
    foreach(type BF16 F16)
      string(TOLOWER linear_${mainloop}_${type}.cu source)
      configure_file(kernel.cu.in ${source} @ONLY)
      tilewright_add_kernels(tilewright_linear_kernels SOURCES ${CMAKE_CURRENT_BINARY_DIR}/${source} ${targets_${mainloop}})
    endforeach()
  endforeach()
endif()
target_link_libraries(tilewright_gemm PRIVATE tilewright_linear tilewright_linear_plan tilewright_linear_kernels)
