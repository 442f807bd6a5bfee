// One voxel's part in a step, for any lane type. Included inside a back end's namespace, as deploy/maths is.

ANNFLIM_MATHS Lane leapt(Lane estimate, Lane last, Lane leap) {
  return max(mul_add(leap, estimate - last, estimate), Lane(0));
}

/// Returns the recorded over the expected value, and adds the voxel's I-divergence.
ANNFLIM_MATHS Lane ratio_of(Lane recorded, Lane blurred, Lane background, Lane floor, Lane& divergence) {
  const Lane expected = max(blurred + background, floor);
  const Lane ratio = recorded / expected;
  divergence += mul_add(recorded, log(max(ratio, Lane(1e-20F))), expected - recorded);
  return ratio;
}

/// Returns the next estimate, and replaces `change` by this step's.
ANNFLIM_MATHS Lane corrected(Lane start, Lane factor, Lane& change, Lane& times_last, Lane& squared) {
  const Lane next = start * max(factor, Lane(0));
  times_last += (next - start) * change;
  change = next - start;
  squared += change * change;
  return next;
}
