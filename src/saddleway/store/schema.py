"""The file format: the key under which each kind of record, and each of its fields, is saved.

Keys are stable. Renaming a class or an attribute changes only `Layout.class_name` or `Layout.attributes`, and a new
field with a default needs only its line here. Any other change to a released format needs a new `FORMAT_VERSION` and
a step in `migrations.py`.
"""

from dataclasses import dataclass, field

FORMAT_VERSION = 2

UNITS = {"length": "angstrom", "time": "ps", "energy": "kJ/mol"}

SHARED_AXES = {"frames", "runs", "atoms", "residues", "modes", "landmarks", "substates"}
"""Axes that have one length in a whole file. Any other axis has one length within its record."""


@dataclass(frozen=True)
class Layout:
    """How one kind of record is saved."""

    class_name: str
    fields: dict[str, str]
    """Each field's key, and the names of its leading axes, whose lengths are checked on loading.

    "" is unchecked. An axis may also be a fixed length, "NAME+1" or "NAME*3". A table's first axis is its rows.
    The axes of a `Runs` are its runs and their frames in all.
    """
    attributes: dict[str, str] = field(default_factory=dict)
    """The attribute that holds a field, for each key that is not itself the attribute's name."""

    own_molecule: bool = False
    """Whether "atoms" and "residues" within this record are those of another molecule than the file's."""

    def attribute(self, key: str) -> str:
        """The name of the attribute that is saved under `key`."""
        return self.attributes.get(key, key)


_RESULT = {"version": "", "settings": "", "notices": "", "other_inputs": "", "gallery": ""}

LAYOUTS = {
    # What was read
    "notice": Layout("Notice", {"code": "", "values": ""}),
    "runs": Layout("Runs", {"bounds": ""}),
    "input_file": Layout("InputFile", {"path": "", "size": "", "fingerprint": "", "n_frames": "", "given": ""}),
    "molecule": Layout(
        "Molecule",
        {
            "atom_names": "atoms",
            "elements": "atoms",
            "residue_of": "atoms",
            "names": "residues",
            "numbers": "residues",
            "insertions": "residues",
            "chains": "residues",
            "sequence": "residues",
            "representatives": "residues",
            "rings": "rings 2",
        },
    ),
    "reading": Layout(
        "Reading",
        {
            "kind": "",
            "molecule": "",
            "topology": "",
            "files": "",
            "runs": "runs frames",
            "file": "frames",
            "frame": "frames",
            "first": "runs",
            "stride": "runs",
            "start_time": "runs",
            "dt": "",
            "dt_source": "",
            "ordered": "",
            "notes": "",
            "warnings": "",
            "headings": "",
            "beside": "",
            "topologies": "",
        },
    ),
    "headings": Layout("Headings", dict.fromkeys(["names", "units", "periods"], "columns")),
    "contact_maps": Layout(
        "ContactMaps",
        {"residue_of": "atoms", "sequence": "residues", "cutoff": "", "rings": "rings 2", "chain_bounds": ""},
    ),
    # Featurizers
    "columns": Layout(
        "Columns", {"columns": "columns", "labels": "columns", "turns": "columns", "stated_units": "columns"}
    ),
    "torsions": Layout(
        "Torsions", {"quadruples": "columns 4", "kinds": "columns", "residues": "columns", "folds": "columns"}
    ),
    "distances": Layout("Distances", {"pairs": "columns 2", "labels": "columns 2"}),
    "contact_features": Layout(
        "Contacts", {"maps": "", "columns": "columns", "labels": "columns 2"}, own_molecule=True
    ),
    "coordinate_features": Layout(
        "Coordinates", {"fitted": "fitted", "reference": "fitted 3", "columns": "columns", "labels": "columns"}
    ),
    "joined_featurizers": Layout("Joined", {"parts": ""}),
    # What is kept for pictures
    "gallery": Layout(
        "Gallery",
        {
            **dict.fromkeys(["rows", "weights", "coordinates"], "sampled"),
            **dict.fromkeys(["periods", "molecule", "structure_rows", "structures", "ligand_paths", "model"], ""),
        },
        own_molecule=True,
    ),
    # The kinetic model
    "metastable_states": Layout(
        "States",
        {
            "model": "",
            "molecule": "",
            "traits": "",
            "weights": "frames",
            "conditions": "",
            "typical_rows": "states typical",
        },
        own_molecule=True,
    ),
    "kinetic_model": Layout(
        "KineticModel",
        {
            "slow": "",
            "centres": "cells",
            "cells": "frames",
            "labels": "frames",
            "markov": "",
            "cell_states": "cells",
            "cell_cores": "cells",
            "memberships": "cells states",
            "kinetics": "",
            "timescales": "",
            "drift": "",
            "chapman_kolmogorov": "",
            "resampling": "",
            "resampled_stationary": "resamples cells",
            "conclusive": "",
            "settings": "",
        },
    ),
    "slow_coordinates": Layout(
        "SlowCoordinates",
        {"featurizer": "", "mean": "features", "projection": "features slow", "autocorrelations": "slow", "window": ""},
    ),
    "markov_model": Layout("MarkovModel", {"joint": "cells cells", "component": "cells", "lag": ""}),
    "resampling": Layout("Resampling", {"blocks": "blocks frames", "weights": "resamples blocks"}),
    "state_kinetics": Layout(
        "StateKinetics",
        {
            "populations": "3 states",
            "lifetimes": "3 states",
            "passage_times": "3 states states",
            "exits": "states states",
            "passages_seen": "states states",
            "rates": "",
        },
    ),
    "rate_model": Layout("RateModel", {"populations": "states", "flux": "states states", "group": "states"}),
    "implied_timescales": Layout(
        "ImpliedTimescales", {"lags": "lags", **dict.fromkeys(["timescales", "low", "high"], "lags processes")}
    ),
    "chapman_kolmogorov": Layout(
        "ChapmanKolmogorov", {"lags": "lags", **dict.fromkeys(["predicted", "observed", "low", "high"], "lags states")}
    ),
    # Landscapes
    "landscape": Layout(
        "Landscape",
        {
            **_RESULT,
            "reading": "",
            "space": "",
            "coordinates": "frames modes",
            "modes": "modes",
            "variance_covered": "",
            "residues": "residues",
            "rmsd": "frames",
            "hierarchy": "",
            "landmarks": "landmarks",
            "nearest": "frames",
            "levels": "",
            "level": "",
            "labels": "frames",
            "substates": "substates",
            "dynamics": "",
            "energy": "frames",
            "coherence": "",
            "binding": "",
            "projected": "",
            "metastable": "",
        },
    ),
    "modes": Layout(
        "Modes", {"mean": "features", "vectors": "features modes", "unmixing": "modes features", "converged": ""}
    ),
    "mode_space": Layout(
        "Space",
        {
            "modes": "",
            "reference": "atoms 3",
            "torsions": "",
            "mean_structure": "atoms 3",
            "motions": "atoms*3 modes",
            "bonds": "",
            "largest_residual": "",
            "fitted": "",
        },
    ),
    "bonds": Layout("Bonds", {"pairs": "bonds 2", "lengths": "bonds", "tolerances": "bonds"}),
    "hierarchy": Layout("Hierarchy", {"levels": "", "connectivity": "bins bins"}),
    "hierarchy_level": Layout(
        "Level", {"starts": "landmarks+1", "owners": "entries", "shares": "entries", "labels": "landmarks"}
    ),
    "dynamics": Layout(
        "Dynamics",
        {"generator": "", "autoregression": "", "check": "", "transitions": "", "first_passage": "substates substates"},
    ),
    "kinetic_generator": Layout(
        "Generator",
        {
            "switching": "",
            "state_centres": "states coordinates",
            "offsets": "cells coordinates",
            "smoothing": "3 coordinates",
            "roots": "cells coordinates coordinates",
            "bases": "states coordinates coordinates",
            "memory": "states 4 coordinates",
            "readout": "",
            "to_slow": "",
        },
    ),
    "switching": Layout(
        "Switching",
        {
            "labels": "frames",
            "runs": "",
            "parents": "cells",
            "states": "cells",
            "cores": "cells",
            "lag": "",
            "markov": "",
        },
    ),
    "readout": Layout(
        "Readout",
        {
            "extra": "frames extra",
            "values": "",
            "periods": "columns",
            "lowest": "columns",
            "zmatrix": "",
            "internal": "",
        },
    ),
    "linear_map": Layout("LinearMap", {"intercept": "outputs", "slopes": "inputs outputs"}),
    "zmatrix": Layout(
        "ZMatrix", {"quadruples": "placed 4", "fragments": "placed", "residue_of": "placed", "bonds": ""}
    ),
    "kinetic_check": Layout("KineticCheck", {"figures": "", "in_frames": ""}),
    "generator": Layout(
        "SubstateGenerator",
        {
            "substates": "states",
            "centres": "states modes",
            "roots": "states modes modes",
            "bases": "states modes modes",
            "memory": "states 4 modes",
            "transitions": "states states",
            "window": "",
            "labels": "frames",
        },
    ),
    "autoregression": Layout(
        "Autoregression",
        {
            "centres": "models modes",
            "first": "models modes modes",
            "second": "models modes modes",
            "noise": "models modes modes",
            "n_triples": "models",
            "radius": "",
        },
    ),
    "synthetic_check": Layout(
        "Fidelity",
        {
            "populations": "2 substates",
            "lags": "lags",
            "autocorrelation": "2 lags modes",
            "kurtosis": "2 modes",
            "covariance": "2 modes modes",
            "trace": "2",
            "kinetics": "",
        },
    ),
    "binding": Layout(
        "Binding",
        {
            "description": "",
            "conformers": "",
            "synthetic": "synthetic modes",
            "ranking": "substates",
            "best": "best",
            "best_structures": "best atoms 3",
            "native_contacts": "",
            "states": "",
        },
    ),
    # Pathways
    "pathways": Layout(
        "Pathways",
        {
            **_RESULT,
            "frames": "",
            "network": "",
            "end_states": "",
            "names": "",
            "committor": "frames",
            "contact_order": "",
            "transition_states": "",
            "traced_rows": "traced",
            "traced_extents": "events traced",
            "native": "",
            "progress": "frames",
            "events": "",
            "routes": "",
            "kinetics": "",
            "rates": "",
            "profile": "",
            "affinity": "",
            "conditions": "",
            "stability": "",
            "structures": "structures atoms 3",
            "structure_rows": "structures",
        },
        attributes={"transition_states": "ensembles"},
    ),
    "frames": Layout(
        "Frames",
        {
            "reading": "",
            "points": "frames",
            "cutoff": "",
            "space": "",
            "weights": "frames",
            "featurizer": "",
            "site": "",
        },
    ),
    "binding_site": Layout("BindingSite", {"centre": "3", "radius": "", "bulk_gap": ""}),
    "ligand_features": Layout("LigandFeatures", {"locator": "", "residues": "lining", "labels": "lining"}),
    "ligand_locator": Layout(
        "LigandLocator",
        {
            "ligand": "",
            "receptor": "",
            "bounds": "",
            "fitted": "fitted",
            "reference": "fitted 3",
            "outline": "faces 4",
            "cutoff": "",
        },
    ),
    "network": Layout(
        "Network", {"nodes": "nodes", "edges": "", "means": "nodes", "rows": "members", "extents": "nodes members"}
    ),
    "transition_states": Layout("TransitionStates", {"table": "", "rows": "members", "extents": "routes members"}),
    "graph_states": Layout("Kinetics", {"states": "states", "labels": "frames", "probabilities": "states states"}),
    "mapper_graph": Layout(
        "MapperGraph",
        {
            "level": "nodes",
            "weight": "nodes",
            "share": "nodes",
            "value": "nodes",
            "edges": "",
            "points": "members",
            "extents": "nodes members",
        },
    ),
}
