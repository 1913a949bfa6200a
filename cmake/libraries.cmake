# The shared library and the static one, from the same objects.
set(system_libraries m pthread ${CMAKE_DL_LIBS})

add_library(isobit SHARED ${isobit_objects})
target_link_libraries(isobit PRIVATE ${system_libraries})
# Pool threads and graph callbacks run its code, so dlclose must leave it mapped.
target_link_options(isobit PRIVATE LINKER:-z,nodelete)
if(NOT SKBUILD) # a wheel holds no links
  set_target_properties(isobit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

# An archive knows no visibility. So the objects are joined into one, whose hidden names are
# then made local, where they cannot meet a program's own.
add_custom_command(OUTPUT isobit.o DEPENDS isobit ${isobit_objects} COMMAND_EXPAND_LISTS VERBATIM
                   COMMAND ${CMAKE_LINKER} -r -o isobit.o ${isobit_objects}
                   COMMAND ${CMAKE_OBJCOPY} --localize-hidden isobit.o)
add_library(isobit_static STATIC ${PROJECT_BINARY_DIR}/isobit.o)
target_link_libraries(isobit_static PRIVATE ${system_libraries})
set_target_properties(isobit_static PROPERTIES OUTPUT_NAME isobit EXPORT_NAME static LINKER_LANGUAGE C)

add_library(isobit::isobit ALIAS isobit)
add_library(isobit::static ALIAS isobit_static)
foreach(library isobit isobit_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
