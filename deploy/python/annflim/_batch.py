"""Many files on a Dask cluster."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core
from ._errors import Diagnostic, Error, warn_of
from ._settings import FilePath, as_json
from ._tables import read_table

if TYPE_CHECKING:
    import distributed
    import pandas

DIED = "each worker that tried this file died; does it need more memory than they have?"


def answer(question: str) -> str:
    return _core.answer(question)


def fit_one(job: str) -> str:
    """Returns the error, if there is one."""
    try:
        _core.run_job(job)
    except (Error, MemoryError, RuntimeError) as fault:
        return str(fault)
    return ""


def fit_files(
    files: FilePath | Iterable[FilePath], output: FilePath, client: "distributed.Client", **settings: Any
) -> "pandas.DataFrame":
    """Fits files, folders or sample sheets on a cluster, as `annflim fit FILES -o OUTPUT/` does on one computer.

    Returns the rows that it also writes to `summary.csv`: one for each file, in their order, with its `error` if it
    failed. A file whose worker dies is fitted by another, and a rerun skips what is done. The workers must see all
    files, the model's too, under the same paths.
    """
    import distributed

    inputs = [Path(file).absolute() for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not inputs:
        raise Error("there are no files to fit")
    config = settings.pop("config", None)
    batch = _core.Batch(inputs, Path(output).absolute(), as_json({"threads": 1} | settings), config)

    def outcome(future: Any, if_died: str) -> str:
        try:
            return str(future.result())
        except distributed.KilledWorker:
            return if_died

    def survey(questions: list[str]) -> Iterator[str]:
        for future in client.map(answer, questions, pure=False):
            yield outcome(future, json.dumps({"error": DIED}))

    warn_of(Diagnostic(**found) for found in json.loads(batch.calibrate(survey)))
    jobs = [(None if error else client.submit(fit_one, job, pure=False), error) for job, error in batch.jobs()]
    text = batch.finish([error or outcome(future, DIED) for future, error in jobs])
    return read_table(text, ("file", "condition", "listed_in", "fit_id", "result", "warnings", "error"))
