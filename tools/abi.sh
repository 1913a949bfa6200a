#!/usr/bin/env bash
# Compares the public headers with tests/abi, or records them there.
#
#   tools/abi.sh check|record
#
# The library's own debug information would bring in every private struct. So abidw reads a
# small library that is made from the headers alone, with a pointer to each function.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

cc -E -P -Iinclude include/isobit/isobit.h | tr '\n' ' ' |
    grep -oP 'visibility\("default"\)\)\)[^(]*\b\K\w+(?=\()' | LC_ALL=C sort >"$work/exports.txt"
{
    echo '#include <isobit/isobit.h>'
    sed 's/.*/__typeof__(&) *&_type;/' "$work/exports.txt"
    # Flags are passed as integers, so no function leads to their enums.
    grep -ohP '^ +\KISO_(BLAS|SCAN)_\w+(?= =)' include/isobit/{blas,scan}.h | sed 's/.*/char &_value[&];/'
} | cc -x c -g -shared -fPIC -Iinclude -o "$work/headers.so" -
abidw --no-architecture --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed \
    --type-id-style hash --out-file "$work/isobit.abi" "$work/headers.so"

if [ "$1" = record ]; then
    cp "$work"/{exports.txt,isobit.abi} tests/abi
elif ! { diff -u {tests/abi,"$work"}/exports.txt && abidiff --harmless {tests/abi,"$work"}/isobit.abi; }; then
    echo "The interface has changed. If docs/c.md's rules allow that, run \`make abi\`." >&2
    exit 1
fi
