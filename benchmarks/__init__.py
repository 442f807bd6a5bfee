"""annflim beside its peers and the machine's limits. Run it as `scripts/run bench [PART...]`."""
