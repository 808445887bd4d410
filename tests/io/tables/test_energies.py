import numpy as np
import pytest
from molecules import write

from saddleway import SaddlewayError, io

TIMES = np.arange(0, 400, 10.0)
ENERGIES = -12000.25 + 3.5 * np.arange(40)


def rows(pattern, scale=1, time_scale=1):
    return "".join(pattern.format(t=t * time_scale, e=e * scale) for t, e in zip(TIMES, ENERGIES, strict=True))


XVG = """# gmx energy
@    xaxis  label "Time (ps)"
@    yaxis  label "(kJ/mol)"
@ s0 legend "Kinetic En."
@ s1 legend "Potential"
"""
TABLES = {
    "plain": ("time_ps,energy_kj_mol\n" + rows("{t},{e}\n")).encode(),
    "xvg": (XVG + rows("  {t:10.3f}  512.5  {e:12.4f}\n")).encode(),
    "no header": rows("{t} {e}\n").encode(),
    "semicolons and decimal commas": ("Time (ps);Energy\r\n" + rows("{t};{e}\r\n").replace(".", ",")).encode(
        "utf-8-sig"
    ),
    "unicode text": ("Time\tEnergy\n" + rows("{t}\t{e}\n")).encode("utf-16"),
    "title and blank rows": ("Données,\n,\nenergy,time\n" + rows("{e},{t}\n") + ",\n,\n").encode("cp1252"),
    "grouped digits": ("time,energy\n" + rows('{t},"{e:,}"\n')).encode(),
    "ns and kcal": ("time [ns],E (kcal/mol)\n" + rows("{t},{e}\n", 1 / 4.184, 1e-3)).encode(),
    "openmm": (
        '#"Step","Time (ps)","Potential Energy (kJ/mole)","Total Energy (kJ/mole)"\n' + rows("7,{t},{e},1.5\n")
    ).encode(),
    "units below": ("time,energy\nns,kcal/mol\n" + rows("{t},{e}\n", 1 / 4.184, 1e-3)).encode(),
    "typeset minus": ("time,energy\n" + rows("{t},{e}\n")).replace("-", "−").encode(),
    "restart": ("time,energy\n0,1\n10,2\n" + rows("{t},{e}\n")).encode(),
}


@pytest.fixture
def energies(peptide, read, tmp_path):
    u, top, xyz = peptide
    reading = read(write(tmp_path / "run.xtc", u, xyz), top)[0]

    def energies(content, column=None):
        (tmp_path / "energy.txt").write_bytes(content)
        return io.read_energies([tmp_path / "energy.txt"], reading, column)[0]

    return energies


@pytest.mark.parametrize("kind", TABLES)
def test_tables_as_people_save_them_are_matched_by_time(kind, energies):
    found = energies(TABLES[kind])
    np.testing.assert_allclose(found[::5], ENERGIES)
    assert np.isfinite(found).sum() == 40


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,coulomb,lj\n" + rows("{t},{e},1\n"), "--energy-column, one of: 'coulomb', 'lj'"),
        ("energy\n" + rows("{e}\n"), "40 rows for the 200 frames"),
        (
            "time,energy\n" + rows("9{t}00,{e}\n").replace("9", "9000", 1).replace("\n9", "\n9000"),
            "No row has the time of a frame",
        ),
        ("time,energy\n" + rows("{t},{e}\n", time_scale=1e-3), "unit of time is unclear"),
        ("time,energy\n0,1\n2,oops\n4,3\n", "Line 3 .* 'oops'"),
        ("time;energy\n0;1,234\n2;1,235\n", "could be decimal"),
        ("nothing here\n", "no table of numbers"),
    ],
)
def test_ambiguous_tables_name_the_cause(text, message, energies):
    with pytest.raises(SaddlewayError, match=message):
        energies(text.encode())


def test_a_column_can_be_named(energies):
    np.testing.assert_allclose(energies(("time,coulomb,lj\n" + rows("{t},1,{e}\n")).encode(), "LJ")[::5], ENERGIES)
