"""The residue numbers and insertion codes that a topology file holds, where MDAnalysis's parser gives others."""

import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from MDAnalysis.core.topology import Topology
from MDAnalysis.core.topologyattrs import ICodes, Resids, Resnums
from MDAnalysis.lib.util import openany

from saddleway.store import Array

Numbering = tuple[Array, Array | None]
"""Each residue's number and, if the format has them, its insertion code."""


def with_own_numbers(topology: Any, path: Path, parser: str) -> Any:
    """The MDAnalysis `topology` that the class named `parser` read from `path`, numbered as in that file."""
    if parser == "PSFParser":
        return _from_psf(topology, path)
    readers: dict[str, Callable[[Any, Path], Numbering]] = {
        "TPRParser": _from_tpr,
        "TOPParser": _from_prmtop,
        "GROParser": _from_gro,
        "PDBParser": _from_pdb,
    }
    return _numbered(topology, *readers[parser](topology, path)) if parser in readers else topology


def _numbered(topology: Any, numbers: Array, codes: Array | None) -> Any:
    attributes = [Resids(numbers), Resnums(numbers.copy())]
    if codes is not None:
        attributes.append(ICodes(np.strings.strip(codes, " \0").astype(object)))
    for attribute in attributes:
        if hasattr(topology, attribute.attrname):
            topology.del_TopologyAttr(getattr(topology, attribute.attrname))
        topology.add_TopologyAttr(attribute)
    return topology


def _from_gro(topology: Any, path: Path) -> Numbering:
    """The parser adds 100,000 from every residue 0 on. That is right only after residue 99,999."""
    numbers = topology.resids.values
    false_wraps = (numbers % 100_000 == 0) & (np.diff(numbers, prepend=numbers[:1]) > 1) & (numbers > 0)
    return numbers - 100_000 * np.cumsum(false_wraps), None


def _from_pdb(topology: Any, path: Path) -> Numbering:
    """The parser adds 10,000 after every large drop. That is right only after residue 9,999."""
    numbers = topology.resids.values
    wrapped = np.logical_or.accumulate(numbers == 9999)
    return np.where(wrapped | (numbers < 10_000), numbers, numbers % 10_000), None


def _from_prmtop(topology: Any, path: Path) -> Numbering:
    """The sections that ParmEd's `addPDB` and cpptraj write. Residues that they do not cover are numbered on."""
    with openany(str(path)) as file:
        text = file.read()

    def section(flag: str) -> list[str]:
        found = re.search(rf"^%FLAG {flag}\s*\n(?:%COMMENT.*\n)*%FORMAT\(\d+[aAiI](\d+)\).*\n([^%]*)", text, re.M)
        if not found:
            return []
        width, lines = int(found[1]), found[2].splitlines()
        per_line = max(80 // width, 1)
        return [line[k * width : (k + 1) * width].strip() for line in lines for k in range(per_line)]

    n = topology.n_residues
    numbers = np.trim_zeros(np.array([int(field) for field in section("RESIDUE_NUMBER") if field], int), "b")[:n]
    numbers = np.r_[numbers, numbers.max(initial=0) + 1 + np.arange(n - len(numbers))]
    codes = section("RESIDUE_ICODE")
    return numbers, np.array((codes + [""] * n)[:n]) if codes else None


def _from_psf(topology: Any, path: Path) -> Any:
    """The parser drops signs and insertion codes, and so merges like residues such as GLY52 and GLY52A."""
    with openany(str(path)) as file:
        next(line for line in file if "!NATOM" in line)
        atom_lines = "".join(islice(file, topology.n_atoms))
    # An atom's line starts with its index, its segment (which may be blank), its residue number and its residue name.
    fields = re.findall(r"^ *\d+ +(?:\S+ +)?(-?\d+)([A-Za-z]?) +\S+ +\S+ +\S+ +-?\d*\.\d", atom_lines, re.M)
    if len(fields) != topology.n_atoms:
        return topology
    numbers, codes = np.array([int(number) for number, _ in fields]), np.array([code for _, code in fields])
    merged = topology.tt.atoms2residues(np.arange(topology.n_atoms))
    starts = np.r_[True, (np.diff(merged) != 0) | (np.diff(numbers) != 0) | (codes[1:] != codes[:-1])]
    attributes = [
        type(attribute)(attribute.values[merged[starts]]) if attribute.per_object == "residue" else attribute
        for attribute in topology.attrs
        if not attribute.attrname.endswith("indices")
    ]
    segments = topology.tt.residues2segments(merged[starts])
    split = Topology(
        topology.n_atoms, int(starts.sum()), topology.n_segments, attributes, np.cumsum(starts) - 1, segments
    )
    return _numbered(split, numbers[starts], codes[starts])


def _from_tpr(topology: Any, path: Path) -> Numbering:
    """The numbers that GROMACS itself writes: a molecule keeps its own, unless it is one residue among others."""
    from MDAnalysis.topology.tpr import setting, utils

    with openany(str(path), "rb") as file:
        data = utils.TPXUnpacker(file.read())
    header = utils.read_tpxheader(data)
    if header.fver < 63:  # it holds no numbers
        return topology.resids.values, None
    if header.fver >= setting.tpxv_AddSizeField and header.fgen >= 27:
        data = utils.TPXUnpacker2020.from_unpacker(data)
    if header.bBox:
        utils.extract_box_info(data, header.fver)
    utils.ndo_real(data, header.ngtc * (2 if header.fver < 69 else 1))
    symbols = utils.do_symtab(data)
    utils.do_symstr(data, symbols)
    utils.do_ffparams(data, header.fver)
    molecule_types = []
    for _ in range(data.unpack_int()):
        _, n_atoms, n_residues = utils.ndo_int(data, 3)
        for _ in range(n_atoms):
            utils.do_atom(data, header.fver)
        utils.ndo_int(data, 3 * n_atoms)  # names, and the types of both states
        residues = [(*utils.ndo_int(data, 2), data.unpack_uchar()) for _ in range(n_residues)]
        molecule_types.append(np.array(residues).reshape(-1, 3)[:, 1:])  # name, number, insertion code
        utils.do_ilists(data, header.fver)
        utils.do_block(data)
        utils.do_blocka(data)
    blocks = [utils.do_molblock(data) for _ in range(data.unpack_int())]
    tiled = [np.tile(molecule_types[block.molb_type], (block.molb_nmol, 1)) for block in blocks]
    numbers, codes = np.concatenate(tiled).T
    if len(numbers) > 1:
        lone = np.repeat([len(molecule_types[block.molb_type]) == 1 for block in blocks], list(map(len, tiled)))
        highest = max([0, *(residues[:, 0].max() for residues in molecule_types if len(residues) > 1)])
        numbers[lone] = highest + 1 + np.arange(lone.sum())
    return numbers, codes.astype(np.uint32).view("U1")
