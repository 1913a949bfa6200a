"""Names the first operator where two traces of isobit.torch.reproducible part."""

import argparse
import sys

from isobit.torch._mode.trace import first_difference


def main() -> int:
    parser = argparse.ArgumentParser("python -m isobit.torch", description=__doc__)
    parser.add_argument("traces", nargs=2, metavar="TRACE", help="a file that trace= wrote")
    try:
        difference = first_difference(*parser.parse_args().traces)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print(difference or "The traces have the same results.")
    return difference is not None


if __name__ == "__main__":
    sys.exit(main())
