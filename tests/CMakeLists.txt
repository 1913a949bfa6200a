enable_language(CXX)

# The stand-in GPU driver, with the kernels built for the host. It is never installed.
file(GLOB standin_sources CONFIGURE_DEPENDS standin/*.c)
add_library(standin SHARED ${standin_sources} ${gpu_kernels} ../src/blas/vendors/cblas.c
            ../src/blas/vendors/cblas_call.c
            ../src/blas/vendors/cblas_gemm.c ../src/blas/vendors/cblas_rules.c ../src/blas/routines.c
            ../src/runtime/shared_library.c)
set_source_files_properties(${gpu_kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS
                            "-O1;-Wno-unknown-pragmas;$<$<CXX_COMPILER_ID:GNU>:-fwhole-program>")
set_source_files_properties(standin/fibers.c PROPERTIES COMPILE_OPTIONS
                            "-fno-sanitize=all;-fcf-protection=none")
set_target_properties(standin PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF CXX_VISIBILITY_PRESET hidden LINKER_LANGUAGE C)
target_include_directories(standin PRIVATE standin ../include ../src)
target_compile_definitions(standin PRIVATE GPU_PORT="port_host.h")
target_link_libraries(standin PRIVATE isobit ${system_libraries})

# Takes the place of libblas.so.3 under Netlib's test programs.
add_library(netlib_shim MODULE netlib/shim.c)
set_target_properties(netlib_shim PROPERTIES OUTPUT_NAME blas SUFFIX .so.3 LIBRARY_OUTPUT_DIRECTORY netlib)
target_link_libraries(netlib_shim PRIVATE isobit)

# ISOBIT_NATIVE builds this while configuring. As a target, it gets the warnings and the linter too.
add_library(find_targets OBJECT ../cmake/find_targets.c)
target_include_directories(find_targets PRIVATE ../include ../src)

file(GLOB test_sources CONFIGURE_DEPENDS c/*.c)
add_executable(isobit_tests ${test_sources} ../cli/digests.c ../cli/operators.c)
target_compile_definitions(isobit_tests PRIVATE VECTORS="${CMAKE_CURRENT_SOURCE_DIR}/vectors")
set_source_files_properties(c/test_tensor_core.c PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(isobit_tests PRIVATE isobit ${system_libraries})

add_subdirectory(accuracy)

# Runs the suite on one device or on all of a kind, and `isobit verify` on all. The rest is their environment.
function(test_target name devices)
  string(REGEX REPLACE ":.*" "" kind ${devices})
  add_test(NAME ${name} COMMAND isobit_tests ${devices})
  add_test(NAME ${name}.digests COMMAND isobit_cli verify ${kind})
  set(tests ${name} ${name}.digests)
  if(TARGET isobit_accuracy)
    add_test(NAME ${name}.accuracy COMMAND isobit_accuracy ${devices})
    list(APPEND tests ${name}.accuracy)
  endif()
  set_tests_properties(${tests} PROPERTIES ENVIRONMENT "${ARGN}" TIMEOUT 1800
                       SKIP_REGULAR_EXPRESSION "${kind} is unavailable;this CPU runs")
endfunction()

foreach(isa ${isobit_isas})
  test_target(cpu.${isa} cpu ISOBIT_CPU=${isa})
endforeach()
test_target(cuda cuda)
test_target(cuda.mma cuda ISOBIT_GPU=mma)
test_target(cuda.portable cuda ISOBIT_GPU=portable)
test_target(hip hip)
# Its two NVIDIA cards are alike, and the second is not the default one.
test_target(standin.cuda cuda:1 ISOBIT_CUDA_DRIVER=$<TARGET_FILE:standin> ISOBIT_CUBLAS=$<TARGET_FILE:standin>)
set(standin_hip ISOBIT_HIP_DRIVER=$<TARGET_FILE:standin> ISOBIT_ROCBLAS=$<TARGET_FILE:standin>)
test_target(standin.hip hip ${standin_hip})
# With its kernels built, a stand-in has no reason to be unavailable.
foreach(kind cuda hip)
  if(isobit_has_${kind})
    set_property(TEST standin.${kind} standin.${kind}.digests PROPERTY SKIP_REGULAR_EXPRESSION)
  endif()
endforeach()
add_executable(rocm_failures rocm/failures.c rocm/unfit.c)
target_include_directories(rocm_failures PRIVATE . ../src)
target_link_libraries(rocm_failures PRIVATE isobit standin)
add_test(NAME standin.hip.failures COMMAND rocm_failures)
set_tests_properties(standin.hip.failures PROPERTIES TIMEOUT 1800
                     ENVIRONMENT "${standin_hip};OPENBLAS_NUM_THREADS=1")
if(NOT isobit_has_hip)
  set_property(TEST standin.hip.failures PROPERTY DISABLED ON)
endif()
add_test(NAME exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/abi/check_exports.sh $<TARGET_FILE:isobit>
         $<TARGET_FILE:isobit_static>)
add_test(NAME random_walks COMMAND random_walks)
add_test(NAME diffusion_latent COMMAND diffusion_latent)
# As tests/python/torch_jax_streams.py gives them.
set_tests_properties(diffusion_latent PROPERTIES PASS_REGULAR_EXPRESSION "^0.1940 2.1614 ... 0.0830")
add_subdirectory(amd)
