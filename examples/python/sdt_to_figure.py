"""From an SDT file to a figure: python sdt_to_figure.py cells.sdt irf.sdt figure.png"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import annflim

data, irf, output = sys.argv[1:]
image = annflim.read(data)
result = annflim.fit(image, method="mle", irf=irf, bin=2, min_photons=200)
pooled = result.summary["pooled"]
print(*result.notes, f"tau_mean {pooled['tau_mean']:.3f} +- {pooled['tau_mean_sigma']:.3f} ns", sep="\n")

tau_ns = result["tau_mean"]
low, high = np.nanquantile(tau_ns, [0.02, 0.98])
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
figure.colorbar(left.imshow(tau_ns, vmin=low, vmax=high, interpolation="nearest"), label="mean lifetime (ns)")
left.set(facecolor="black", xticks=[], yticks=[])
right.hist(tau_ns[np.isfinite(tau_ns)], bins=60, range=(low, high))
right.set(xlabel="mean lifetime (ns)", ylabel="pixels")
figure.savefig(output, dpi=120)
