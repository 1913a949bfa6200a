# Compiles each .cu file for both vendors, and embeds the results.
set(gpu_flags -std=c++17 -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src)
set(ISOBIT_IMAGES ${PROJECT_BINARY_DIR}/images CACHE PATH "For the GPU kernels; builds may share it")
set(image_files "")
set(image_data "")
set(image_rows "")
file(MAKE_DIRECTORY ${ISOBIT_IMAGES})

# The arguments after the target are the compiler's command.
macro(add_images kind target)
  foreach(source ${gpu_kernels})
    get_filename_component(module ${source} NAME_WE)
    set(image ${ISOBIT_IMAGES}/${module}.${target})
    set(codes ${${target}_codes})
    if(DEFINED ${target}_codes_${module})
      set(codes ${${target}_codes_${module}})
    endif()
    set(list_headers -MD -MF ${image}.d)
    if(${kind} STREQUAL ISO_HIP) # clang 22 ignores -MD for device code
      string(REPLACE " " "\\ " rule "${image}")
      set(list_headers -Xclang -dependency-file -Xclang ${image}.d -Xclang -MT -Xclang ${rule})
    endif()
    add_custom_command(OUTPUT ${image} DEPENDS ${source} DEPFILE ${image}.d VERBATIM COMMAND
                       ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_LIST_DIR}/compile_image.cmake -- ${image}
                       ${ARGN} ${codes} ${gpu_flags} ${source} -o ${image} ${list_headers})
    list(APPEND image_files ${image})
    string(APPEND image_data "EMBED(iso_image_${module}_${target}, \"${image}\");\n")
    string(APPEND image_rows "    {${kind}, \"${target}\", \"${module}\", iso_image_${module}_${target}},\n")
  endforeach()
endmacro()

# Only matmul has instructions that are new in sm_90, and needs a second pass over its source.
set(fatbin_codes -arch=compute_80 -code=sm_80,sm_90,compute_80)
set(fatbin_codes_matmul -gencode=arch=compute_80,code=[sm_80,compute_80] -gencode=arch=compute_90,code=sm_90)
find_program(ISOBIT_NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(ISOBIT_CUDA AND ISOBIT_NVCC)
  set(isobit_has_cuda ON)
  add_images(ISO_CUDA fatbin ${ISOBIT_NVCC} -fatbin -O3 -fmad=false)
elseif(ISOBIT_CUDA)
  message(NOTICE "isobit: left out the NVIDIA kernels, which need nvcc (the CUDA toolkit)")
endif()

function(check_amd_compiler usable compiler)
  execute_process(COMMAND ${compiler} -dumpversion OUTPUT_VARIABLE version)
  execute_process(COMMAND ${compiler} -print-prog-name=lld OUTPUT_VARIABLE lld
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(version VERSION_LESS 19 OR NOT EXISTS "${lld}")
    set(${usable} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(ISOBIT_CLANG NAMES clang-19 clang-20 clang-21 clang-22 clang PATHS /opt/rocm/llvm/bin)
if(ISOBIT_HIP AND ISOBIT_CLANG)
  set(isobit_has_hip ON)
  check_amd_compiler(isobit_has_hip ${ISOBIT_CLANG})
endif()
if(isobit_has_hip)
  # Without -fuse-cuid=none, two builds of one source differ. -O3 adds two slow passes of GVN.
  set(amd_compile ${ISOBIT_CLANG} -x hip -O2 --offload-device-only --no-gpu-bundle-output -nogpuinc
      -nogpulib -fuse-cuid=none -mcode-object-version=5 -ffp-contract=off
      -fno-gpu-flush-denormals-to-zero -fhip-fp32-correctly-rounded-divide-sqrt)
  set(amd_targets ${ISOBIT_AMD_TARGETS})
  if(NOT amd_targets)
    set(amd_targets gfx90a gfx942 gfx1030 gfx1100 gfx1201)
    execute_process(COMMAND ${amd_compile} --offload-arch=gfx950 -fsyntax-only /dev/null
                    RESULT_VARIABLE lacks_gfx950 ERROR_QUIET)
    if(NOT lacks_gfx950)
      list(APPEND amd_targets gfx950)
    endif()
  endif()
  foreach(target ${amd_targets})
    # Loop strength reduction takes seconds over Threefry's chain of sums, and lengthens the code.
    set(${target}_codes_random -mllvm -disable-lsr)
    add_images(ISO_HIP ${target} ${amd_compile} --offload-arch=${target})
  endforeach()
elseif(ISOBIT_HIP)
  unset(ISOBIT_CLANG CACHE)
  message(NOTICE "isobit: left out the AMD kernels, which need clang 19 or later and lld")
endif()

configure_file(src/gpu/images.c.in images.c @ONLY)
set_source_files_properties(${PROJECT_BINARY_DIR}/images.c PROPERTIES OBJECT_DEPENDS "${image_files}")
add_library(isobit_images OBJECT ${PROJECT_BINARY_DIR}/images.c ${image_files})
target_include_directories(isobit_images PRIVATE include src)
list(APPEND isobit_objects $<TARGET_OBJECTS:isobit_images>)
