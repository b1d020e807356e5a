"""Predicted against measured, for folders of offload cases. Prints the tables of docs/accuracy.md.

    python benchmarks/offload_accuracy.py [--flags='-O3 -march=native'] [FOLDER...]    analyse each case now
    python benchmarks/offload_accuracy.py --record FOLDER       write FOLDER/predicted.json, before it is measured
    python benchmarks/offload_accuracy.py --recorded FOLDER     judge that file

A folder's truth.json comes from offload-cases/measure.sh. Pageable copies run at the speed of the server's own
memory, so copies are timed at the median rates of the large copies in that file.
"""

import argparse
import json
import math
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = Path(__file__).parent / "offload-cases"
COMPILERS = {".c": "gcc", ".cpp": "g++"}
WAYS = ("to_device", "from_device")
FIGURES = "verdict kernel_s transfer_s launch_s host_s total_s launches to_device_bytes from_device_bytes bounded_by"
GB_PER_S = 10.0  # predictions are made with this link, and then moved to the server's


def predict(source, flags):
    marked = next(number for number, text in enumerate(source.read_text().splitlines(), 1) if "@region" in text)
    link = [f"--set={way}_gb_per_s={GB_PER_S}" for way in WAYS]
    with tempfile.TemporaryDirectory() as scratch:

        def run(*command):
            return subprocess.run(command, cwd=scratch, check=True, capture_output=True, text=True).stdout

        run(COMPILERS[source.suffix], "-O2", "-g", *shlex.split(flags), source.resolve(), "-o", "app", "-lm")
        run(sys.executable, "-m", "tui_advisor", "run", "--", "./app")
        report = json.loads(
            run(sys.executable, "-m", "tui_advisor", "report", "--format=json", "--target=h100-sxm", *link)
        )
    for region in report["regions"]:
        if region["kind"] == "loop" and region["line"] == marked and Path(region["file"]).name == source.name:
            return {key: region["offload"][key] for key in FIGURES.split()}
    return dict.fromkeys(FIGURES.split())


def server_rates(cases):
    large = {way: [case for case in cases if case[f"{way}_bytes"] > 1e7] for way in WAYS}
    return {way: statistics.median(case[f"{way}_bytes"] / case[f"{way}_s"] for case in large[way]) for way in WAYS}


def off_by(ratios):
    errors = sorted(abs(math.log(ratio)) for ratio in ratios)
    nine_in_ten = errors[math.ceil(0.9 * len(errors)) - 1]
    mean, most, worst = map(math.exp, (statistics.fmean(errors), nine_in_ten, errors[-1]))
    return f"{mean:.2f}x (nine in ten within {most:.2f}x, worst {worst:.2f}x)"


def judge(folder, predictions):
    cases = [case for case in json.loads((folder / "truth.json").read_text())["cases"] if case["total_s"]]
    rates = server_rates(cases)
    kernels, totals, sizes = [], [], []
    print("| Case | Kernels, ms | Measured | Ratio | Region, ms | Measured | Ratio | Bytes right |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    for case in cases:
        guess = predictions[case["name"]]
        if not guess["kernel_s"]:
            print(f"| {case['name']} | no estimate ({guess['verdict']}) | | | | | | |")
            continue
        total_s = guess["total_s"] + sum(guess[f"{way}_bytes"] * (1 / rates[way] - 1e-9 / GB_PER_S) for way in WAYS)
        right = [abs(guess[key] - case[key]) <= 0.1 * case[key] + 65536 for key in (f"{way}_bytes" for way in WAYS)]
        kernels.append(guess["kernel_s"] / case["kernel_s"])
        totals.append(total_s / case["total_s"])
        sizes += right
        times = (guess["kernel_s"], case["kernel_s"]), (total_s, case["total_s"])
        cells = " | ".join(f"{1e3 * ours:.4g} | {1e3 * true:.4g} | {ours / true:.2f}" for ours, true in times)
        print(f"| {case['name']} | {cells} | {sum(right)} of 2 |", flush=True)
    print(f"\n{len(kernels)} of {len(cases)} estimated. Kernel time off by {off_by(kernels)},")
    print(f"region time by {off_by(totals)}; {sum(sizes)} of {len(sizes)} transfer sizes right.")
    print("Link:", *(f"{rate / 1e9:.1f}" for rate in rates.values()), "GB/s\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, default=[CASES, CASES / "second", CASES / "third"])
    parser.add_argument("--flags", default="")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--recorded", action="store_true")
    args = parser.parse_args()
    for folder in args.folders:
        file = folder / "predicted.json"
        if args.recorded:
            predictions = json.loads(file.read_text())
        else:
            sources = sorted(path for path in folder.iterdir() if path.suffix in COMPILERS)
            predictions = {source.stem: predict(source, args.flags) for source in sources}
        if args.record:
            file.write_text(json.dumps(predictions, indent=1) + "\n")
        else:
            judge(folder, predictions)


if __name__ == "__main__":
    main()
