"""Graphs, per-frame tables and labels, for other analyses."""

from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from pandas import DataFrame

from saddleway.atomic import PathLike, new_file
from saddleway.errors import require
from saddleway.results import Landscape, Pathways
from saddleway.runs import ranges
from saddleway.store import Array
from saddleway.table import made_from, records


def graphml(result: Landscape | Pathways, path: PathLike, *, force: bool = False) -> None:
    """Write the Mapper graph, or a landscape's transition network, with every column of its tables."""
    if isinstance(result, Pathways):
        nodes, edges = (
            result.network.nodes,
            DataFrame(dict(zip(("source", "target"), result.network.edges.T, strict=True))),
        )
    else:
        nodes, edges = result.substates, result.dynamics.transitions if result.dynamics else DataFrame({})
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for element, table in (("node", nodes), ("edge", edges)):
        for name in set(table.columns) - {"source", "target"}:
            kind = {"i": "long", "f": "double"}.get(table[name].dtype.kind, "string")
            SubElement(root, "key", {"id": f"{element}_{name}", "for": element, "attr.name": name, "attr.type": kind})
    root[:] = sorted(root, key=lambda key: key.attrib["id"])
    graph = SubElement(root, "graph", edgedefault="undirected" if isinstance(result, Pathways) else "directed")

    def add(element: str, row: dict[str, Any], **identity: str) -> None:
        item = SubElement(graph, element, identity)
        for name, value in row.items():
            SubElement(item, "data", key=f"{element}_{name}").text = (
                str(value).replace("inf", "INF") if isinstance(value, float) else str(value)
            )

    for number, row in enumerate(records(nodes)):
        add("node", row, id=str(number))
    for row in records(edges):
        add("edge", row, source=str(row.pop("source")), target=str(row.pop("target")))
    indent(root)
    with new_file(path, force=force, inputs=result.inputs) as draft:
        ElementTree(root).write(draft, "utf-8", xml_declaration=True)


def frame_table(result: Landscape | Pathways) -> DataFrame:
    """One row for each analysed frame: where it came from, and all that the result knows of it."""
    reading = result.reading
    rows = np.arange(reading.n_frames)
    columns: dict[str, Any] = {**reading.origins(rows), f"time_{reading.time_unit}": reading.times(rows)}
    if isinstance(result, Landscape):
        if result.metastable:
            columns["state"] = np.array(result.metastable.names, object)[result.state_labels]
        columns |= {"substate": result.labels, "rmsd": result.rmsd, "energy": result.energy, "rarity": result.rarity()}
        if result.binding:
            columns |= {name: result.binding.conformers[name].to_numpy()[rows] for name in ("contacts", "clashes")}
        columns |= {f"w{mode + 1}": values for mode, values in enumerate(result.coordinates.T)}
    elif result.events is not None:
        columns |= {
            "progress": result.progress,
            "committor": result.committor,
            "event": np.full(len(rows), -1),
            "weight": result.frames.weights,
        }
        inside, event = ranges(result.events["row_start"].to_numpy(), result.events["row_stop"].to_numpy())
        columns["event"][inside] = event
        columns["route"] = np.r_[result.events["route"], -1][columns["event"]]
        for own in result.kinetics:
            columns[f"{own.states['graph'][0]}_state".removeprefix("both_")] = own.states["state"].array.take(
                own.labels
            )
    else:
        columns["node"] = _nodes(result)
    table = DataFrame({name: values for name, values in columns.items() if values is not None})
    return made_from(table, result.inputs)


def _nodes(result: Pathways) -> Array:
    """The first node that each row is in, or −1."""
    nodes, network = np.full(result.reading.n_frames, -1), result.network
    for node in reversed(range(len(network.nodes))):
        nodes[network.members(node)] = node
    return nodes


def labels(result: Landscape | Pathways, level: int | None = None) -> list[Array]:
    """The substate, or the row of `states`, of each frame: one int32 array per run, as deeptime takes them."""
    if isinstance(result, Landscape):
        values = result.labels_at(result.level if level is None else level)
    else:
        require(level is None, "Only a landscape has levels to choose from.")
        values = result.kinetics[0].labels if result.kinetics else _nodes(result)
    return result.reading.runs.split(values.astype(np.int32))


def save_labels(result: Landscape | Pathways, path: PathLike, level: int | None = None, *, force: bool = False) -> None:
    """Write `labels` to an NPZ file, which `list(numpy.load(path).values())` reads back."""
    with new_file(path, force=force, inputs=result.inputs) as draft, draft.open("wb") as file:
        np.savez(file, *labels(result, level))
