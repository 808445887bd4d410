"""Every command beside the bare time to decode its files: python benchmarks/commands.py [--large]

--large runs the checks at ten times the size, which need 11 GB of disk more.
"""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

import datasets
from distributed import LocalCluster
from MDAnalysis.lib.formats.libdcd import DCDFile
from MDAnalysis.lib.formats.libmdaxdr import TRRFile, XTCFile
from scipy.io import netcdf_file
from timing import OUTPUT, best_of, header, row, saddleway

import saddleway as sw
from saddleway import io
from saddleway.io.molecule.periodic import make_whole

HAIRPIN = ("--native-pairs", datasets.PAIRS, "--cutoff", 4)


def count_frames(path):
    """Decode a file with the barest reader that there is for its format."""
    if path.suffix == ".nc":
        with netcdf_file(path, mmap=False) as file:
            return len(file.variables["coordinates"][:].astype("f4"))
    with {".xtc": XTCFile, ".trr": TRRFile, ".dcd": DCDFile}[path.suffix](str(path)) as file:
        return sum(1 for _ in file)


def analyse(label, name, data, *flags, repeats=2):
    topology, runs = data
    with ProcessPoolExecutor() as pool:
        decoding, counts = best_of(lambda: list(pool.map(count_frames, runs, chunksize=len(runs) // 100 + 1)), 1)
    seconds, _, memory = saddleway(name, "-s", topology, "-f", *runs, *flags, repeats=repeats, memory=True)
    row(f"`{name}`, {label}", f"{sum(counts):,}", decoding, seconds, memory)


def after(label, name, output, *flags):
    row(label, saddleway(name, OUTPUT, *flags, "-o", OUTPUT.with_name(output), "--force")[0])


def usual():
    analyse("hairpin", "pathways", datasets.hairpin(20_000), *HAIRPIN)
    analyse("hairpin", "pathways", datasets.hairpin(1_000_000), *HAIRPIN)
    analyse("hairpin, paper's recipe", "pathways", datasets.hairpin(1_000_000), *HAIRPIN, "--recipe", "paper")
    with LocalCluster(n_workers=os.cpu_count(), threads_per_worker=1, dashboard_address=None) as cluster:
        on_dask = (*HAIRPIN, "--scheduler", cluster.scheduler_address)
        analyse("hairpin, `--scheduler` on the same cores", "pathways", datasets.hairpin(1_000_000), *on_dask)
    analyse("hairpin in 3,000 files", "pathways", datasets.hairpin_as(".xtc", 300_000, 100), *HAIRPIN)
    for suffix in (".dcd", ".trr", ".nc"):
        analyse(f"hairpin as {suffix}", "pathways", datasets.hairpin_as(suffix, 300_000), *HAIRPIN)
    for label, flags in (("76 residues, all maps distinct", ()), ("the same, `--unordered`", ("--unordered",))):
        for n in (10_000, 100_000):
            analyse(label, "pathways", datasets.protein(n, 1), *flags)
    for name in ("pathways", "landscape"):
        analyse("304 residues", name, datasets.protein(10_000))
        analyse("304 residues, split across the box", name, datasets.wrapped_protein(10_000, 4))
        analyse("76 residues, split across the box", name, datasets.wrapped_protein(100_000, 1))
        analyse("76 residues in 10,000 waters", name, datasets.protein(5000, 1, 10_000))
    analyse("ubiquitin", "landscape", datasets.ubiquitin(50_000))
    analyse("ubiquitin", "landscape", datasets.ubiquitin(200_000))


def large():
    analyse("hairpin", "pathways", datasets.hairpin(10_000_000), *HAIRPIN, repeats=1)
    analyse("ubiquitin", "landscape", datasets.ubiquitin(2_000_000))
    analyse("ubiquitin, `--sample all`", "landscape", datasets.ubiquitin(500_000), "--sample", "all", repeats=1)


def others():
    topology, runs = datasets.ubiquitin(200_000)
    header("Command, on the 200,000-frame landscape", "Seconds")
    after("`synthesize -n 5000 --runs 40`", "synthesize", "synthetic", "-n", 5000, "--runs", 40)
    after("`assign`, the same frames", "assign", "assigned.csv", "-s", topology, "-f", *runs)
    after("`binding`", "binding", "binding", "--complex", datasets.protein(10_000)[0])
    after("`report`", "report", "report.html")
    for flags, output in {
        "--substate 0": "substate.xtc",
        "--representatives": "representatives",
        "--figures pdf": "figures",
        "--frames": "frames.csv",
    }.items():
        after(f"`export {flags}`", "export", output, *flags.split())
    row("`--help`", saddleway("--help", repeats=3)[0])
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        for label in ("`demo`, compiling", "`demo`, again"):
            row(label, saddleway("demo", "-o", OUTPUT.with_name("demo"), "--force", repeats=1)[0])
        del os.environ["NUMBA_CACHE_DIR"]

    example = sw.example("hairpin")
    dataset = io.open_runs(example["runs"], "heavy", topology=example["topology"])
    decoding, (xyz, boxes) = best_of(lambda: dataset.sources[0].read(dataset.selection.atoms), 9)
    checking = best_of(lambda: make_whole(xyz, boxes, dataset.selection.links), 9)[0]
    print(f"\nChecking whole frames for breaks takes {checking / decoding:.0%} of the time to decode them.")


if __name__ == "__main__":
    header("Command", "Frames", "Decoding (s)", "Command (s)", "Peak memory (GB)")
    if "--large" in sys.argv:
        large()
    else:
        usual()
        others()
