"""Many files on a Dask cluster."""

import io
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core
from ._errors import Error
from ._settings import FilePath, as_json

if TYPE_CHECKING:
    import distributed
    import pandas


def fit_one(data: Path, result: Path, settings: str, first_result: Path | None) -> tuple[str, str]:
    """Returns the summary and the error, of which one is empty."""
    try:
        return _core.fit_file(data, result, settings, first_result), ""
    except (Error, MemoryError, RuntimeError) as fault:
        return "", str(fault)


def fit_files(
    files: FilePath | Iterable[FilePath], output: FilePath, client: "distributed.Client", **settings: Any
) -> "pandas.DataFrame":
    """Fits files, folders or sample sheets on a cluster, as `annflim fit FILES -o OUTPUT/` does on one computer.

    Returns the table that it also writes to `summary.csv`: a row for each file, in their order, with its `error` if it
    failed. A file whose worker dies is fitted by another, and a rerun skips what is done. The workers must see all
    files, the model's too, under the same paths.
    """
    import distributed
    import pandas

    inputs = [Path(file).absolute() for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not inputs:
        raise Error("there are no files to fit")
    config = settings.pop("config", None)
    batch = _core.Batch(inputs, Path(output).absolute(), as_json({"threads": 1} | settings), config)
    jobs = batch.jobs()

    def outcome(future: Any) -> tuple[str, str]:
        try:
            summary, error = future.result()
        except distributed.KilledWorker:
            return "", "each worker that tried this file died; does it need more memory than they have?"
        return summary, error

    futures, first_result = [], None
    for data, result, _, flags in jobs:
        futures.append(client.submit(fit_one, data, result, flags, first_result, pure=False))
        # All files get the IRF that is estimated from the first, so the others wait for that one.
        if first_result is None and json.loads(flags).get("irf", [""])[0].lower() == "auto" and outcome(futures[-1])[0]:
            first_result = result

    outcomes = [outcome(future) for future in futures]
    table = pandas.read_csv(io.StringIO(batch.finish(outcomes)))
    # The file's text is guarded against spreadsheets, and this need not be.
    table["file"] = [str(job[0]) for job in jobs]
    table["condition"] = [job[2] for job in jobs]
    table["warnings"] = [" | ".join(json.loads(summary)["warnings"]) if summary else "" for summary, _ in outcomes]
    table["error"] = [error for _, error in outcomes]
    return table
