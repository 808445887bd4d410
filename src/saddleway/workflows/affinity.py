"""A ligand's residence time, rate constants and standard binding free energy, from its rates in the box."""

from typing import Any

import numpy as np
from pandas import DataFrame
from scipy.constants import Avogadro

from saddleway.io.tables.weights import GAS_CONSTANT
from saddleway.store import Array
from saddleway.table import records

LITRES_PER_CUBIC_ANGSTROM = 1e-27
PICOSECONDS_PER_SECOND = 1e12


def seen_rates(rates: DataFrame) -> DataFrame:
    """The table of rates, with none for a direction that no run takes. Steered runs set no bound on the way back."""
    counted = rates["method"] == "counted"
    never = counted & (rates.groupby("from")["events"].transform("sum") == 0)
    return rates.assign(**{key: rates[key].mask(never) for key in ("rate", "low", "high", "model_rate")})


def affinity_table(rates: DataFrame, bound: str, volume: float | None, temperature: float | None) -> DataFrame:
    """A row for each group and each quantity that the runs determine, with its 95% interval.

    Parameters
    ----------
    rates
        Out of the state named `bound` and into it, per ps or per frame.
    volume
        Of the box in Å³. The one ligand in it has the concentration c, and k_on is the rate of binding over c.
    temperature
        In K. Without it, the free energy is in kT.
    """
    rows = []
    for group, own in rates.groupby("group", sort=False):
        known = {row["from"] == bound: row for row in records(own) if row["rate"] > 0}
        for quantity, values, unit in _quantities(known.get(True), known.get(False), volume, temperature):
            numbers = dict(zip(("value", "low", "high"), values, strict=True))
            rows.append({"quantity": quantity, "group": group, **numbers, "unit": unit})
    return DataFrame(rows)


def _quantities(
    leaving: dict[str, Any] | None, entering: dict[str, Any] | None, volume: float | None, temperature: float | None
) -> list[tuple[str, Array, str]]:
    found = []
    if leaving:
        off, per = _per_second(leaving)
        residence = 1 / np.array([leaving["rate"], leaving["high"], leaving["low"]])
        found += [("residence_time", residence, "ps" if per == "s" else "frames"), ("k_off", off, f"1/{per}")]
    if not (entering and volume):
        return found
    concentration = 1 / (Avogadro * volume * LITRES_PER_CUBIC_ANGSTROM)
    on, per = _per_second(entering)
    on = on / concentration
    found += [("concentration", np.array([concentration, np.nan, np.nan]), "M"), ("k_on", on, f"1/(M {per})")]
    if leaving:
        # The times bound and unbound are independent, so the errors of the logarithms add in quadrature.
        errors = np.hypot(np.log(off[1:] / off[0]), np.log(on[:0:-1] / on[0]))
        energy = np.log(off[0] / on[0]) + np.r_[0, -errors[0], errors[1]]
        scale, unit = (GAS_CONSTANT * temperature, "kJ/mol") if temperature else (1.0, "kT")
        found += [("K_d", np.exp(energy), "M"), ("standard_free_energy", scale * energy, unit)]
    return found


def _per_second(rate: dict[str, Any]) -> tuple[Array, str]:
    """A rate and its interval per second, or per frame if the runs have no times; and which it is."""
    values = np.array([rate["rate"], rate["low"], rate["high"]])
    return (values * PICOSECONDS_PER_SECOND, "s") if rate["unit"] == "1/ps" else (values, "frame")
