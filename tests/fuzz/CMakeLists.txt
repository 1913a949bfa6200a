# libFuzzer targets, each with a short seeded run. Run one with no arguments to search on.

# Netlib's BLAS touches only what its arguments say, and exits if they are wrong.
file(GLOB netlib_blas /usr/lib/*/blas/libblas.so.3)

function(fuzz_target name runs)
  add_executable(fuzz_${name} ${name}.c input.c ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE isobit_asan)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_compile_options(fuzz_${name} PRIVATE -O1)
  add_dependencies(stress fuzz_${name})
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} -seed=1 -runs=${runs} -len_control=0 -max_len=256
           -timeout=60 -verbosity=0)
  set_tests_properties(fuzz.${name} PROPERTIES TIMEOUT 1800 ENVIRONMENT ISOBIT_BLAS=${netlib_blas})
endfunction()

fuzz_target(saved_state 6000)
fuzz_target(tune_cache 50000)
fuzz_target(partial_sums 4000 views.c)
fuzz_target(descriptors 250000 views.c ../../cli/operators.c)
