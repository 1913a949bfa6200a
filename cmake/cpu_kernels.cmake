# Compiles the CPU kernels once for each instruction set, and lists those for src/cpu/isa.h.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(isobit_isas avx512 avx2 generic)
else()
  set(isobit_isas neon generic)
endif()
foreach(isa ${ISOBIT_ISAS})
  if(NOT isa IN_LIST isobit_isas)
    message(FATAL_ERROR "ISOBIT_ISAS has \"${isa}\"; ${CMAKE_SYSTEM_PROCESSOR} takes ${isobit_isas}")
  endif()
endforeach()
if(ISOBIT_ISAS)
  list(JOIN ISOBIT_ISAS | wanted)
  list(FILTER isobit_isas INCLUDE REGEX ${wanted})
elseif(ISOBIT_NATIVE)
  native_among(isobit_isas ${isobit_isas})
endif()
list(JOIN isobit_isas ",a)X(" rows)
set(isa_list "-DISO_ISAS(X,a)=X(${rows},a)")
target_compile_options(isobit_host PRIVATE ${isa_list})

set(isa_flags_avx2 -mavx2 -mfma -mf16c)
set(isa_flags_avx512 -mavx512f -mavx512dq -mfma)

foreach(isa ${isobit_isas})
  add_library(isobit_${isa} OBJECT ${cpu_kernels})
  target_include_directories(isobit_${isa} PRIVATE include src)
  target_compile_definitions(isobit_${isa} PRIVATE ISA=${isa} ISA_${isa})
  target_compile_options(isobit_${isa} PRIVATE ${isa_list} ${isa_flags_${isa}})
  # gcc 12 turns `scalar ? a + b : a` on AVX-512 vectors into an add of the first lane alone.
  target_compile_options(isobit_${isa} PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-if-convert>)
  list(APPEND isobit_objects $<TARGET_OBJECTS:isobit_${isa}>)
endforeach()

set_source_files_properties(src/cpu/kernels/tensor_core.c PROPERTIES COMPILE_OPTIONS
                            "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,isobit_avx512>:-mavx512bw>")

# These kernels are long chains of dependent operations. Left alone, gcc neither interleaves
# the chains nor keeps Philox's key off the critical path, which costs a third on AVX2.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(src/ops/random/cpu/random.c src/ops/pow/cpu/f32.c src/ops/pow/cpu/f64.c
                              src/ops/random/cpu/draw_words.c src/ops/random/cpu/draw_f32.c
                              src/ops/random/cpu/draw_f64.c
                              src/ops/random/cpu/torch_cuda.c src/ops/elementwise/cpu/f16.c
                              src/ops/elementwise/cpu/bf16.c src/ops/elementwise/cpu/f32.c
                              src/ops/elementwise/cpu/f64.c PROPERTIES
                              COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure;-fno-tree-reassoc")
endif()
