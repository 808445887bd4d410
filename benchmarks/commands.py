"""Every command beside the bare time to decode its files: python benchmarks/commands.py [--large]

--large adds the checks at ten times the size, which need 12 GB of disk.
"""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

import datasets
from MDAnalysis.lib.formats.libdcd import DCDFile
from MDAnalysis.lib.formats.libmdaxdr import TRRFile, XTCFile
from scipy.io import netcdf_file
from timing import OUTPUT, best_of, header, once, row, saddleway

import saddleway as sw
from saddleway import io
from saddleway.io.periodic import make_whole

HAIRPIN = ("--native-pairs", datasets.PAIRS, "--cutoff", 4)


def count_frames(path):
    """Decode a file with the barest reader that there is for its format."""
    if path.suffix == ".nc":
        with netcdf_file(path, mmap=False) as file:
            return len(file.variables["coordinates"][:].astype("f4"))
    with {".xtc": XTCFile, ".trr": TRRFile, ".dcd": DCDFile}[path.suffix](str(path)) as file:
        return sum(1 for _ in file)


def analyse(label, name, data, *flags, repeats=1):
    topology, runs = data
    with ProcessPoolExecutor() as pool:
        decoding, counts = once(lambda: list(pool.map(count_frames, runs, chunksize=len(runs) // 100 + 1)))
    seconds, _, memory = saddleway(name, "-s", topology, "-f", *runs, *flags, repeats=repeats, memory=True)
    row(f"`{name}`, {label}", f"{sum(counts):,}", decoding, seconds, memory)


def after(label, *arguments):
    target = OUTPUT.with_name("after-" + label.split()[0].strip("`,") + ".xtc" * ("--substate" in arguments))
    row(label, saddleway(*arguments, "-o", target, "--force", repeats=1)[0])


def usual():
    analyse("hairpin", "pathways", datasets.hairpin(20_000), *HAIRPIN, repeats=2)
    analyse("hairpin", "pathways", datasets.hairpin(1_000_000), *HAIRPIN)
    analyse("hairpin, paper's recipe", "pathways", datasets.hairpin(1_000_000), *HAIRPIN, "--recipe", "paper")
    analyse("hairpin in 3,000 files", "pathways", datasets.hairpin_as(".xtc", 300_000, 100), *HAIRPIN)
    for suffix in (".dcd", ".trr", ".nc"):
        analyse(f"hairpin as {suffix}", "pathways", datasets.hairpin_as(suffix, 300_000), *HAIRPIN)
    for n in (10_000, 100_000):
        analyse("76 residues, all maps distinct", "pathways", datasets.protein(n, 1))
        analyse("the same, density graph", "pathways", datasets.protein(n, 1), "--unordered")
    for name in ("pathways", "landscape"):
        analyse("304 residues", name, datasets.protein(10_000))
        analyse("304 residues, split across the box", name, datasets.wrapped_protein(10_000, 4))
        analyse("76 residues, split across the box", name, datasets.wrapped_protein(100_000, 1))
        analyse("76 residues in 10,000 waters", name, datasets.protein(5000, 1, 10_000))
    analyse("ubiquitin", "landscape", datasets.ubiquitin(50_000))
    analyse("ubiquitin", "landscape", datasets.ubiquitin(200_000))


def large():
    analyse("hairpin", "pathways", datasets.hairpin(10_000_000), *HAIRPIN)
    analyse("ubiquitin", "landscape", datasets.ubiquitin(2_000_000))
    analyse("ubiquitin, `--sample all`", "landscape", datasets.ubiquitin(500_000), "--sample", "all")


def others():
    topology, runs = datasets.ubiquitin(200_000)
    header("Command, on the 200,000-frame landscape", "Seconds")
    after("`synthesize -n 5000 --runs 40`", "synthesize", OUTPUT, "-n", 5000, "--runs", 40)
    after("`assign`, the same frames", "assign", OUTPUT, "-s", topology, "-f", *runs)
    after("`binding`", "binding", OUTPUT, "--complex", datasets.protein(10_000)[0])
    after("`report`", "report", OUTPUT)
    for flags in (["--substate", "0"], ["--representatives"], ["--figures", "pdf"], ["--frames"]):
        row(
            f"`export {' '.join(flags)}`",
            saddleway(
                "export",
                OUTPUT,
                *flags,
                "-o",
                OUTPUT.with_name(flags[0][2:] + ".xtc" * ("0" in flags)),
                "--force",
                repeats=1,
            )[0],
        )
    row("`--help`", saddleway("--help", repeats=3)[0])
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        for label in ("`demo`, compiling", "`demo`, again"):
            row(label, saddleway("demo", "-o", OUTPUT.with_name("demo"), "--force", repeats=1)[0])
        del os.environ["NUMBA_CACHE_DIR"]

    example = sw.example("hairpin")
    dataset = io.open_runs(example["runs"], "heavy", topology=example["topology"])
    decoding, (xyz, boxes) = best_of(lambda: dataset.sources[0].read(dataset.selection.atoms), 9)
    checking = best_of(lambda: make_whole(xyz, boxes, dataset.selection.scaffold), 9)[0]
    print(f"\nChecking whole frames for breaks takes {checking / decoding:.0%} of the time to decode them.")


if __name__ == "__main__":
    header("Command", "Frames", "Decoding (s)", "Command (s)", "Peak memory (GB)")
    if "--large" in sys.argv:
        large()
    else:
        usual()
        others()
