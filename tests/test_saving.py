import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest

import saddleway as sw
from saddleway import SaddlewayError, folder, store
from saddleway.table import write_csv


def contents(path):
    return {entry: entry.read_bytes() for entry in path.rglob("*") if entry.is_file()}


def rewrite(path, change):
    arrays = dict(np.load(path))
    header = json.loads(arrays["metadata"].tobytes())
    change(header, arrays)
    np.savez(path, **arrays | {"metadata": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@pytest.mark.parametrize("name", ["hairpin", "ubiquitin"])
def test_a_result_comes_back_whole_and_read_only_after_moving(name, request, tmp_path):
    result = request.getfixturevalue(name)
    sw.save(result, tmp_path / "a")
    loaded = sw.load((tmp_path / "a").rename(tmp_path / "b"))
    loaded.save(tmp_path / "again.npz")
    first, second = np.load(tmp_path / "b/result.npz"), np.load(tmp_path / "again.npz")
    for key in first:
        np.testing.assert_array_equal(first[key], second[key])
    assert loaded.summary() == result.summary()
    assert not loaded.reading.frame.flags.writeable
    assert len(repr(loaded)) < 200 and "<table" in loaded._repr_html_()
    for key, table in result.tables().items():
        pandas.testing.assert_frame_equal(loaded.tables()[key], table)


def test_changing_a_returned_table_leaves_the_result_as_it_was(hairpin):
    before = hairpin.summary()
    for table in (hairpin.routes, hairpin.network.nodes, hairpin.kinetics[0].states, *hairpin.tables().values()):
        table.iloc[0] = table.iloc[-1]
        table["mine"] = 1
        del table[table.columns[0]]
    assert hairpin.summary() == before


def test_damaged_newer_and_pickled_results_are_refused(hairpin, tmp_path):
    hairpin.save(path := tmp_path / "result.npz")
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:9000] + b"x" * 300 + whole[9300:], b""):
        path.write_bytes(damaged)
        with pytest.raises(SaddlewayError, match="is damaged"):
            sw.load(tmp_path)
    path.write_bytes(whole)
    rewrite(path, lambda header, arrays: arrays.update({"result.progress": np.array([print], object)}))
    with pytest.raises(SaddlewayError, match="allow_pickle=False"):
        sw.load(tmp_path)
    path.write_bytes(whole)
    rewrite(path, lambda header, arrays: header.update(format=store.FORMAT_VERSION + 1))
    with pytest.raises(SaddlewayError, match="upgrade Saddleway"):
        sw.load(tmp_path)


def test_force_replaces_only_a_result_and_keeps_the_users_files(hairpin, ubiquitin, tmp_path):
    sw.save(hairpin, out := tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    with pytest.raises(SaddlewayError, match="--force"):
        sw.save(hairpin, out)
    with pytest.raises(SaddlewayError, match="holds a pathways result"):
        sw.synthesize(ubiquitin, 5).save(out, force=True)
    sw.save(hairpin.replace(stability=None), out, force=True)
    assert (out / "notes.txt").read_text() == "mine"
    assert (out / "events.csv").exists() and not (out / "stability.csv").exists()
    with pytest.raises(SaddlewayError, match="not a Saddleway result"):
        sw.save(hairpin, tmp_path, force=True)
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("place", ["writing", "swapping"])
def test_a_failure_leaves_the_earlier_result_and_nothing_else(failure, place, hairpin, tmp_path, monkeypatch):
    sw.save(hairpin, tmp_path / "out")
    before, rename = contents(tmp_path), Path.rename

    def fail(path, *arguments):
        if place == "swapping" and not path.name.startswith(".draft"):
            return rename(path, *arguments)
        raise failure

    monkeypatch.setattr(*((folder, "write_report") if place == "writing" else (Path, "rename")), fail)
    with pytest.raises(type(failure)):
        sw.save(hairpin, tmp_path / "out", force=True)
    assert contents(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == 1


def test_moved_missing_and_changed_inputs_are_named(tmp_path):
    example = sw.example("hairpin")
    shutil.copytree(example["topology"].parent, old := tmp_path / "old")
    result = sw.pathways(**example | {"runs": sorted(old.glob("*.xtc")), "topology": old / "topology.pdb"})
    new, rows = old.rename(tmp_path / "new"), np.array([3, 2000])
    with pytest.raises(SaddlewayError, match=r"run1.xtc is missing.*--inputs"):
        sw.export.trajectory(result, rows, tmp_path / "a.xtc")
    sw.export.trajectory(result, rows, tmp_path / "a.xtc", inputs=new)
    shutil.copy(new / "run1.xtc", new / "run2.xtc")
    with pytest.raises(SaddlewayError, match=r"run2.xtc has changed"):
        sw.export.trajectory(result, rows, tmp_path / "b.xtc", inputs=new)


def test_long_tables_of_every_kind_of_column_read_back_exactly(tmp_path):
    w = np.random.default_rng(0).standard_t(1, (3, 20_001)).astype("f4")
    gaps = np.where(w[0] > 0, np.float32([np.nan]), np.float32([np.inf]))
    table = pandas.DataFrame({"a": w[0], "b": w[1], "n": np.arange(20_001), "gaps": gaps, "c": w[2], "far": w[0] > 9})
    write_csv(table, tmp_path / "table.csv")
    read = pandas.read_csv(tmp_path / "table.csv")
    for name, column in table.items():
        np.testing.assert_array_equal(read[name].to_numpy(column.dtype), column)


def test_text_in_tables_stays_text(tmp_path):
    table = pandas.DataFrame({"name": ["=1+1", "@a", '<b>"x",'], "value": [-1.5, 2, 3]})
    write_csv(table, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text().splitlines()[1:] == ["'=1+1,-1.5", "'@a,2", '"<b>""x"",",3']


def test_undefined_values_are_empty_cells(tmp_path):
    columns = {"time": [np.nan, np.inf], "w": np.float32([0.5, np.nan]), "name": [None, "a"]}
    write_csv(pandas.DataFrame(columns | {"n": pandas.array([-1, None])}), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text().splitlines()[1:] == [",0.5,,-1", "inf,,a,"]
