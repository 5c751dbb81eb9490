"""Writing results so that none is half written, and none is lost."""

import csv
import os
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd

from games.files.tables import FilePath
from vilab.core.errors import ModelError


def check_free(folder: FilePath, names: Iterable[str], overwrite: bool = False) -> None:
    """Refuse a folder that cannot take these files, before any long work is done."""
    folder = Path(folder)
    if any(os.path.isfile(path) for path in (folder, *folder.parents)):
        raise ModelError(f"{folder} cannot be a folder: a file is in its way")
    for path in (folder / name for name in names):
        if os.path.isdir(path):
            raise ModelError(f"{path} is a folder; choose another place for the results")
        if os.path.lexists(path) and not overwrite:
            raise ModelError(f"{path} exists; choose another folder, or give --overwrite")


def write_files(folder: FilePath, texts: Mapping[str, str], overwrite: bool = False) -> list[Path]:
    """Write each text under its name. Nothing takes its place until all are on the disk."""
    check_free(folder, texts, overwrite)
    folder = Path(folder)
    drafts = {name: folder / f".{name}.{secrets.token_hex(4)}.part" for name in texts}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, draft in drafts.items():
            with draft.open("x", encoding="utf-8", errors="replace", newline="") as file:
                file.write(texts[name])
                file.flush()
                os.fsync(file.fileno())
        check_free(folder, texts, overwrite)
        return [draft.replace(folder / name) for name, draft in drafts.items()]
    except OSError as error:
        raise ModelError(f"cannot write to {folder}: {error.strerror}") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def as_csv(table: pd.DataFrame) -> str:
    """CSV that a spreadsheet opens as UTF-8, and in which no row's label runs as a formula.

    >>> print(as_csv(pd.DataFrame({"kWh": [1.5]}, pd.Index(["=1+1"], name="vehicle")))[1:])
    "vehicle","kWh"
    "'=1+1",1.5
    """
    safe = table.rename(
        index=lambda name: "'" * (name.lstrip()[:1] in tuple("=+-@＝＋－＠")) + name
    )
    return "\ufeff" + safe.to_csv(quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
