set(digests ${PROJECT_SOURCE_DIR}/tests/digests.txt)
add_executable(isobit_cli main.c bench.c digests.c info.c operators.c rand.c report.c text.c verify.c
               verify_blas.c)
target_link_libraries(isobit_cli PRIVATE isobit)
set_target_properties(isobit_cli PROPERTIES OUTPUT_NAME isobit RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(verify.c PROPERTIES COMPILE_DEFINITIONS DIGESTS="${digests}"
                            OBJECT_DEPENDS ${digests})
set_source_files_properties(info.c PROPERTIES COMPILE_DEFINITIONS "BUILD_SUMMARY=\"${isobit_summary}\"")
