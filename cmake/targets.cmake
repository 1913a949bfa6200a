# With ISOBIT_NATIVE, lists this machine's best instruction set and its cards in `native_targets`.
if(ISOBIT_NATIVE)
  set(root ${PROJECT_SOURCE_DIR})
  set(probe cmake/find_targets.c src/gpu/cuda.c src/gpu/hip.c src/runtime/shared_library.c)
  list(TRANSFORM probe PREPEND ${root}/)
  try_run(probe_status probe_built ${PROJECT_BINARY_DIR}/find_targets SOURCES ${probe}
          CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${root}/include;${root}/src"
          COMPILE_DEFINITIONS -D_GNU_SOURCE LINK_LIBRARIES ${CMAKE_DL_LIBS}
          COMPILE_OUTPUT_VARIABLE probe_log RUN_OUTPUT_VARIABLE probe_output)
  if(NOT probe_output MATCHES "\ntargets: ([^\n]+)")
    message(FATAL_ERROR "ISOBIT_NATIVE could not list this machine's devices:\n${probe_log}${probe_output}")
  endif()
  set(native_targets ${CMAKE_MATCH_1})
  list(REMOVE_DUPLICATES native_targets)
  list(JOIN native_targets ", " shown)
  message(NOTICE "isobit: building only for this machine, which has ${shown}")
endif()

# Sets `result` to those of the further arguments that this machine has.
function(native_among result)
  set(found "")
  foreach(target ${ARGN})
    if(target IN_LIST native_targets)
      list(APPEND found ${target})
    endif()
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()
