# The plan needs no kernel's code, so the program that fits its rates can link it alone.
add_library(tilewright_plan STATIC
  cards.cpp cost_model.cpp cost_portable.cpp cost_tensor_memory.cpp plan.cpp plan_text.cpp problem.cpp proven.cpp
  routes.cpp schedule.cpp)
target_link_libraries(tilewright_plan PUBLIC tilewright_headers fmt::fmt-header-only PRIVATE tilewright_record)

add_library(tilewright_gemm SHARED
  api.cpp catalogue.cpp device.cpp gpu_scope.cpp overlap.cpp plan_cache.cpp run.cpp suite_row.cpp tuning.cpp
  validate.cpp ../quantize/quantize.cpp)
add_library(tilewright::gemm ALIAS tilewright_gemm)
target_link_libraries(tilewright_gemm PUBLIC tilewright_headers PRIVATE tilewright_cuda tilewright_plan tilewright_routing)
target_include_directories(tilewright_gemm PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(tilewright_gemm PROPERTIES INSTALL_RPATH "$ORIGIN" LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The build ID ties a record of the self-test to this very library.
target_link_options(tilewright_gemm PRIVATE LINKER:--build-id LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
tilewright_add_kernels(tilewright_gemm SIMULATED 75
  SOURCES services.cu repack.cu split_k_reduction.cu ../quantize/format_kernels.cu ../quantize/quantize_kernels.cu)
math(EXPR release "10000 * ${PROJECT_VERSION_MAJOR} + 100 * ${PROJECT_VERSION_MINOR} + ${PROJECT_VERSION_PATCH}")
set_source_files_properties(api.cpp PROPERTIES COMPILE_DEFINITIONS TILEWRIGHT_RELEASE=${release})
list(JOIN TILEWRIGHT_GPU_ARCHITECTURES " " built_for)
set_source_files_properties(device.cpp PROPERTIES COMPILE_DEFINITIONS TILEWRIGHT_BUILT_FOR="${built_for}")
tilewright_compile_together(tilewright_plan tilewright_gemm)

# The GPU architectures that each family is written for; none means all.
set(architectures_sm80 80+)
set(architectures_sm90 90a)
set(architectures_sm100 100f)
set(architectures_sm107 107f)
set(architectures_sm120 120f)
# The oldest of them, whose PTX the simulator can run on every generation that has the family.
set(simulated_fma 75)
set(simulated_sm80 80)
foreach(family sm90 sm100 sm107 sm120)
  set(simulated_${family} ${architectures_${family}})
endforeach()

# What the disassembly of an SM120 kernel must show, by its arithmetic.
set(sm120_bits16 "HMMA\\.16816\\.F32\\.BF16" "LDSM\\.16\\.MT88")
set(sm120_fp8 "QMMA\\.SF\\.16832\\.F32\\.E4M3\\.E4M3")
set(sm120_scaled8 ${sm120_fp8})
set(sm120_scaled8x4 "QMMA\\.SF\\.16832\\.F32\\.E4M3\\.E2M1")
set(sm120_scaled4 "OMMA\\.SF\\.16864.*\\.E8" "OMMA\\.SF\\.16864.*\\.UE4M3\\.4X")

# The same for a tcgen05 kernel.
set(tcgen05_bits16 UTCHMMA)
set(tcgen05_fp8 UTCQMMA)
set(tcgen05_scaled8 UTCQMMA)
set(tcgen05_scaled4 UTCOMMA)
function(tcgen05_instructions out name math)
  set(mma ${tcgen05_${math}})
  if(name MATCHES paired)
    string(APPEND mma "\\.2CTA")
  endif()
  set(instructions ${mma} UTMALDG UTCBAR LDTM)
  if(math MATCHES scaled)
    list(APPEND instructions UTCCP)
  endif()
  if(name MATCHES _256x)
    list(APPEND instructions ${mma}.*B_KEEP ${mma}.*B_REUSE)
  endif()
  set(${out} ${instructions} PARENT_SCOPE)
endfunction()

# One source file for each line of the catalogue, and built.def: the lines that this build holds.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS catalogue.def)
file(STRINGS catalogue.def lines REGEX "^KERNEL")
set(built "")
foreach(line IN LISTS lines)
  if(NOT line MATCHES "^KERNEL\\(([a-z0-9_]+), ([a-z0-9]+), (true|false), (Math::([a-z0-9_]+).*)\\)$")
    message(FATAL_ERROR "catalogue.def: cannot read ${line}")
  endif()
  set(name ${CMAKE_MATCH_1})
  set(family ${CMAKE_MATCH_2})
  set(fields ${CMAKE_MATCH_4})
  set(math ${CMAKE_MATCH_5})
  if(TILEWRIGHT_STARTER AND NOT CMAKE_MATCH_3)
    continue()
  endif()
  tilewright_simulated_targets(can_compile ${simulated_${family}})
  if(NOT can_compile)
    continue()
  endif()

  set(architectures ${architectures_${family}})
  set(instructions "")
  if(family STREQUAL sm120)
    set(instructions UTMALDG ${sm120_${math}})
    if(NOT math MATCHES scaled)
      list(APPEND architectures 90a)  # so that Hopper can check them
    endif()
  elseif(fields MATCHES "Form::tensor_memory")
    tcgen05_instructions(instructions ${name} ${math})
  endif()
  string(REPLACE sm107 sm100 entry ${family})
  configure_file(kernel.cu.in sources/${name}.cu @ONLY)
  tilewright_add_kernels(tilewright_gemm SOURCES ${CMAKE_CURRENT_BINARY_DIR}/sources/${name}.cu
    ARCHITECTURES ${architectures} SIMULATED ${simulated_${family}} INSTRUCTIONS ${instructions})
  tilewright_gpu_architectures(targets ${architectures})
  list(LENGTH targets count)
  string(APPEND built "KERNEL(${name}, ${family}, ${count} > 0, ${fields})\n")
endforeach()
file(CONFIGURE OUTPUT built.def CONTENT "${built}")
tilewright_ship(kernels FOLDER ${CMAKE_CURRENT_BINARY_DIR}/sources)  # `tilewright explain` compiles them
