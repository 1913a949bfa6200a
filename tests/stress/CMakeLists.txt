# What `make stress` runs, with clang. Each sanitizer gets a static copy of the library, with the
# generic CPU kernels and no GPU images. Nothing here is installed.
enable_language(CXX)
set(root ${PROJECT_SOURCE_DIR})
add_compile_options(-O0 -gline-tables-only)
include_directories(${root}/include ${root}/src)
link_libraries(${system_libraries})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_custom_target(stress)

# In place of the GPU images, which are AMD's. The stand-in reads only the start of one.
list(FILTER gpu_kernels EXCLUDE REGEX "_nvidia\\.cu$")
set(image_data "")
set(image_rows "")
foreach(source ${gpu_kernels})
  get_filename_component(module ${source} NAME_WE)
  string(APPEND image_rows "    {ISO_HIP, \"gfx942\", \"${module}\", \"\\177ELF\\2\\1\\1\\100\"},\n")
endforeach()
configure_file(${root}/src/gpu/images.c.in images.c @ONLY)

# The arguments after the name are for its users too.
function(sanitized_library name)
  add_library(${name} STATIC ${sources} ${cpu_kernels} ${CMAKE_CURRENT_BINARY_DIR}/images.c)
  target_compile_definitions(${name} PRIVATE ISA=generic ISA_generic)
  target_compile_options(${name} PRIVATE "-DISO_ISAS(X,a)=X(generic,a)")
  target_compile_options(${name} PUBLIC ${ARGN})
  target_link_options(${name} PUBLIC ${ARGN})
endfunction()

sanitized_library(isobit_tsan -fsanitize=thread)
sanitized_library(isobit_asan -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(isobit_asan PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)

# Its fibers are beyond TSan, so it has no sanitizer. It finds iso_dtype_size in the program.
file(GLOB standin_code CONFIGURE_DEPENDS ../standin/*.c)
file(GLOB cblas_code CONFIGURE_DEPENDS ${root}/src/blas/vendors/cblas*.c)
add_library(stress_standin MODULE ${standin_code} ${gpu_kernels} ${cblas_code} ${root}/src/blas/routines.c
            ${root}/src/runtime/shared_library.c)
set_source_files_properties(${gpu_kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -Wno-unknown-pragmas)
set_target_properties(stress_standin PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden LINKER_LANGUAGE C)
target_include_directories(stress_standin PRIVATE ../standin)
target_compile_definitions(stress_standin PRIVATE GPU_PORT="port_host.h")
target_compile_options(stress_standin PRIVATE -fcf-protection=none)

function(stress_test name library)
  add_executable(${name} ${name}.c ../c/arrays.c ../c/draws.c ../c/harness.c ../c/tour.c ../c/tour_stops.c
                 ${root}/cli/operators.c)
  target_link_libraries(${name} PRIVATE ${library})
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(stress ${name} stress_standin)
  set(standin $<TARGET_FILE:stress_standin>)
  foreach(kind cpu hip)
    add_test(NAME ${name}.${kind} COMMAND ${name} ${kind})
    set_tests_properties(${name}.${kind} PROPERTIES TIMEOUT 1800 ENVIRONMENT
                         "ISOBIT_HIP_DRIVER=${standin};ISOBIT_ROCBLAS=${standin};OPENBLAS_NUM_THREADS=1")
  endforeach()
endfunction()

stress_test(threads isobit_tsan)
stress_test(out_of_memory isobit_asan)
target_link_options(out_of_memory PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=posix_memalign,--wrap=pthread_create)

# Every operator's digests, which reach more of the kernels than the tour does.
file(GLOB command_code CONFIGURE_DEPENDS ${root}/cli/*.c)
add_executable(asan_isobit ${command_code})
target_compile_definitions(asan_isobit PRIVATE DIGESTS="${root}/tests/digests.txt" BUILD_SUMMARY="for ASan")
target_link_libraries(asan_isobit PRIVATE isobit_asan)
add_dependencies(stress asan_isobit)
add_test(NAME digests COMMAND asan_isobit verify cpu)

add_subdirectory(../fuzz fuzz)
