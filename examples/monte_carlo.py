"""Prices a stop-loss cover by Monte Carlo, and gives a bootstrap interval for that price.

    python examples/monte_carlo.py
    python examples/monte_carlo.py --years 1000000 --device cuda

Each device prints the same digits, with any number of threads. A GPU needs torch.
"""

import argparse
import sys

import isobit

RETENTION = 150.0  # the cover pays a year's losses above this
RESAMPLES = 400
TAIL = RESAMPLES // 40  # resamples beyond each end of a 95% interval
BATCH = 20


def estimate(device: str, years: int, seed: int) -> tuple[float, float, float]:
    """The mean payment, and the two ends of its interval."""
    simulation, bootstrap = isobit.Generator(seed, device=device).spawn(2)

    # Some years are riskier than others. Each has its own rate of claims, and its own prices.
    rate = simulation.gamma(years, alpha=4, scale=5, dtype="float64")
    claims = simulation.poisson(lam=rate)
    large = simulation.binomial(n=claims, p=0.05)
    prices = simulation.lognormal(years, sigma=0.2, dtype="float64")
    # A claim is gamma with the shape 2, or 40 if it is large. A sum of gammas adds their shapes.
    losses = simulation.gamma(alpha=2 * claims + 38 * large, scale=prices, dtype="float64")
    payments = isobit.maximum(isobit.subtract(losses, RETENTION), 0)

    means = bootstrap.uniform(RESAMPLES, dtype="float64")  # an array on the device, to fill
    for first in range(0, RESAMPLES, BATCH):
        picks = bootstrap.integers((BATCH, years), 0, years)
        isobit.mean(payments[picks], axis=1, out=means[first : first + BATCH])
    ranked = sorted(means.tolist())
    return float(isobit.mean(payments)), ranked[TAIL], ranked[-1 - TAIL]


def main() -> bool:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--years", type=int, default=100_000, help="years to simulate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", nargs="+", help="by default, each that is found")
    options = parser.parse_args()
    if options.years < 1:
        parser.error("--years must be positive")
    results = set()
    for device in options.device or isobit.devices():
        price, low, high = estimate(device, options.years, options.seed)
        print(f"{device:8}{price!r}, with a 95% interval from {low!r} to {high!r}")
        results.add((price, low, high))
    return len(results) == 1


if __name__ == "__main__":
    try:
        sys.exit(None if main() else "monte_carlo: the devices differ")
    except (ImportError, ValueError, isobit.Error) as error:
        sys.exit(f"monte_carlo: {error}")
