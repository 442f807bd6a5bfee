"""Images whose photons are drawn one by one, and the tables that annflim makes of them."""

import h5py
import numpy as np
import pandas

BINS, PERIOD_NS = 256, 12.5
IRF = ("--irf", "gaussian:1.5:0.2")
ONE = (*IRF, "--components", 1)


def photograph(rng, photons, taus_ns, amplitudes=(1,), pulse_ns=1.5):
    """`photons` is what each pixel expects. One in a hundred is background."""
    photons = np.asarray(photons, float)
    pixels = np.repeat(np.arange(photons.size), rng.poisson(photons).ravel())
    shares = np.multiply(amplitudes, taus_ns)
    delays = rng.exponential(rng.choice(taus_ns, pixels.size, p=shares / shares.sum()))
    delays = (delays + rng.normal(pulse_ns, 0.2 / 2.3548, pixels.size)) % PERIOD_NS
    delays = np.where(rng.random(pixels.size) < 0.01, rng.uniform(0, PERIOD_NS, pixels.size), delays)
    cells = pixels * BINS + (delays / PERIOD_NS * BINS).astype(int)
    return np.bincount(cells, minlength=photons.size * BINS).reshape(*photons.shape, BINS).astype(np.uint16)


def even(photons, side=16):
    return np.full((side, side), photons)


def save(name, counts, **attributes):
    with h5py.File(name, "w") as file:
        stored = file.create_dataset("counts", data=counts)
        stored.attrs.update({"bin_width_ns": PERIOD_NS / BINS, "period_ns": PERIOD_NS} | attributes)
    return name


def stored(name, result="r.h5"):
    with h5py.File(result) as file:
        return file[name][()]


def table(path):
    return pandas.read_csv(path, dtype={"name": str})
