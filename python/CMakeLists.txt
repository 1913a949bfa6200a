find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.c)
add_library(isobit_python MODULE ${extension_sources})
target_compile_definitions(isobit_python PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(isobit_python PRIVATE ${PROJECT_SOURCE_DIR}/src) # lists and dtype.h
target_link_libraries(isobit_python PRIVATE isobit Python::Module)
set_target_properties(isobit_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY isobit)

include(listed_stub.cmake)

if(SKBUILD)
  install(FILES ${listed_stub} DESTINATION isobit)
  set_target_properties(isobit_python isobit_cli PROPERTIES INSTALL_RPATH $ORIGIN)
  # dlopen searches these, so the library finds the OpenBLAS and cuBLAS that pip installed beside it.
  set(neighbours scipy_openblas32 nvidia/cu13 nvidia/cublas)
  list(TRANSFORM neighbours REPLACE .+ $ORIGIN/../\\0/lib)
  set_target_properties(isobit PROPERTIES INSTALL_RPATH "${neighbours}")
  install(TARGETS isobit isobit_python isobit_cli DESTINATION isobit)
else()
  # Makes this build folder an importable copy of the package, for tests and benchmarks.
  file(GLOB package_files CONFIGURE_DEPENDS isobit/*.py isobit/*.pyi isobit/py.typed
       isobit/_arrays isobit/blas isobit/jax isobit/torch)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/isobit)
  foreach(path ${package_files} ${PROJECT_BINARY_DIR}/isobit)
    get_filename_component(name ${path} NAME)
    file(CREATE_LINK ${path} ${CMAKE_CURRENT_BINARY_DIR}/isobit/${name} SYMBOLIC)
  endforeach()
endif()
