#!/usr/bin/env bash
# Fails unless each library offers the linker exactly the names in exports.txt.
#
#   tests/abi/check_exports.sh SHARED STATIC
set -euo pipefail

compare() {
    nm --defined-only --format=just-symbols "$@" | LC_ALL=C sort |
        diff -u "$(dirname "$0")/exports.txt" -
}

compare --dynamic "$1"
compare --extern-only "$2"
