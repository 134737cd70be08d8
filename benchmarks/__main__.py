"""Time every interface beside its peer: `python -m benchmarks [--quick]`.

The full run takes some hours, nearly all of it in the peers.
"""

import argparse
import subprocess
import sys

BOTH = "--corpus reuters21578 allsides"
RUNS = [
    "tokenizer",
    "estimator",
    "estimator --times 10 --topics 100",
    "quality",
    "quality --corpus 20newsgroups --models stream_lda tomotopy_1000",
    "encoder",
    "pace",
    "subjects",
    "ablation",
    f"pipeline {BOTH} --topics 20 100 500",
    f"pipeline {BOTH} --times 10 --one-core --html --topics-only",
    "latency",
    "snapshots",
    "feeds",
    "feeds --corpus reuters21578 --times 10",
    "commands",
    "client",
    "stories",
    "analysis",
    "dashboard",
    "scaling",
    "oversized",
    "soak",
    "faults",
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that all runs")
    quick, failed = ["--quick"] * parser.parse_args().quick, []
    for run in RUNS:
        name, *options = run.split()
        print(f"\n# python -m benchmarks.{run}", flush=True)
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *options, *quick]):
            failed.append(run)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
