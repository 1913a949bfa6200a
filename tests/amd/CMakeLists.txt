# The AMD machine code: inspected for each target, and interpreted for gfx942. Never installed.
add_library(python_hip MODULE python_hip.c)
target_include_directories(python_hip PRIVATE ../../include ../../src)

if(NOT isobit_has_hip)
  set(lack "the AMD kernels")
elseif(NOT ISOBIT_PYTHON)
  set(lack "ISOBIT_PYTHON")
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  foreach(tool objdump readelf)
    execute_process(COMMAND ${ISOBIT_CLANG} -print-prog-name=llvm-${tool} OUTPUT_VARIABLE ${tool}
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(NOT EXISTS "${${tool}}")
      set(lack "llvm-${tool}, of the version of ${ISOBIT_CLANG}")
    endif()
  endforeach()
endif()

file(GENERATE OUTPUT build.json CONTENT "{
  \"library\": \"$<TARGET_FILE:isobit>\",
  \"driver\": \"$<TARGET_FILE:python_hip>\",
  \"standin\": \"$<TARGET_FILE:standin>\",
  \"objdump\": \"${objdump}\",
  \"readelf\": \"${readelf}\",
  \"compile\": \"${amd_compile}\",
  \"targets\": \"${amd_targets}\"
}")

function(amd_test name)
  if(lack)
    add_test(NAME amd.${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped amd.${name}: it needs ${lack}")
    set_tests_properties(amd.${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  else()
    add_test(NAME amd.${name} COMMAND ${Python_EXECUTABLE} -m pytest test_${name}.py
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(amd.${name} PROPERTIES TIMEOUT 300
                         ENVIRONMENT ISOBIT_TEST_BUILD=${CMAKE_CURRENT_BINARY_DIR}/build.json)
  endif()
endfunction()

amd_test(code_objects)
if(NOT lack AND NOT gfx942 IN_LIST amd_targets)
  set(lack "gfx942 in ISOBIT_AMD_TARGETS")
endif()
amd_test(gfx942)
