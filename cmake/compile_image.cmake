# cmake -P compile_image.cmake -- IMAGE COMMAND...
#
# Runs the command, unless the image is up to date. Builds share a folder of images, and neither
# make nor Ninja trusts a file that another build has made, or is making.
cmake_minimum_required(VERSION 3.22)
set(image ${CMAKE_ARGV4})
foreach(index RANGE 5 ${CMAKE_ARGC})
  list(APPEND command ${CMAKE_ARGV${index}})
endforeach()
string(SHA1 wanted "${command}")

file(LOCK ${image}.lock)
if(EXISTS ${image} AND EXISTS ${image}.d AND EXISTS ${image}.command)
  file(READ ${image}.command made_by)
  file(READ ${image}.d rule)
  string(REGEX REPLACE "^[^:]*:|\\\\\n" " " rule "${rule}")
  separate_arguments(inputs UNIX_COMMAND "${rule}")
  foreach(input ${inputs})
    if(${input} IS_NEWER_THAN ${image})
      unset(made_by)
    endif()
  endforeach()
endif()

if(NOT made_by STREQUAL wanted)
  file(REMOVE ${image}.command)
  execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE ${image}.command ${wanted})
endif()
