"""The `isobit` command, a C program that comes with the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).with_name("isobit"), ["isobit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
