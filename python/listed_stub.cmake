# Writes the types of isobit/_listed.py from the library's lists. Sets listed_stub to that file.
set(lists ${PROJECT_SOURCE_DIR}/src/ops/elementwise/list.h ${PROJECT_SOURCE_DIR}/src/ops/reduce/list.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lists})

set(parameters_ "x: Array, axis: Axes = None, *, keepdims: bool = False, dtype: object = None")
set(parameters_1 "x: _Input, /, *")
set(parameters_2 "a: _Input, b: _Input, /, *")
set(parameters_3 "a: _Input, b: _Input, c: _Input, /, *")
set(parameters_4 "a: _Input, b: _Input, c: _Input, d: _Input, /, *")
set(options_gelu ", approximate: str = \"none\"")

set(functions "")
set(names "")
foreach(list ${lists})
  file(READ ${list} text)
  string(REGEX REPLACE "/\\*([^*]|\\*+[^*/])*\\*+/" "" text "${text}") # without its comments
  set(row_pattern " X\\(([a-z0-9_]+),? ?([1-4]?)\\)")
  string(REGEX MATCHALL ${row_pattern} rows "${text}")
  foreach(row ${rows})
    string(REGEX MATCH ${row_pattern} row "${row}")
    string(APPEND names "\"${CMAKE_MATCH_1}\", ")
    string(APPEND functions "def ${CMAKE_MATCH_1}(${parameters_${CMAKE_MATCH_2}}"
           "${options_${CMAKE_MATCH_1}}, out: Array | None = None) -> Array: ...\n")
  endforeach()
endforeach()

set(listed_stub ${CMAKE_CURRENT_BINARY_DIR}/isobit/_listed.pyi)
file(CONFIGURE OUTPUT ${listed_stub} CONTENT "from typing import TypeAlias

from isobit._arrays import Array
from isobit._checks import Axes

_Input: TypeAlias = Array | float

__all__ = [${names}]

${functions}")
