"""The container: a zip file of result.json and one .npy file for each array."""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..report import files

FORMAT, VERSION, CONTENTS = "exposura result", 1, "result.json"


def write(path: Path, contents: dict[str, Any], arrays: Sequence[np.ndarray]) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **contents}, allow_nan=False)
    with files.replacing(path) as aside, zipfile.ZipFile(aside, "w") as archive:
        archive.writestr(CONTENTS, text, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        with zipfile.ZipFile(path) as archive:
            contents = json.loads(archive.read(CONTENTS))
            if contents["format"] != FORMAT:
                raise KeyError("format")
            if contents["version"] > VERSION:
                raise InputError(
                    f"{path} has format {contents['version']}, and this exposura reads up to "
                    f"{VERSION}. A newer version wrote it: upgrade to open it."
                )
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {n[:-4]: np.load(archive.open(n), allow_pickle=False) for n in names}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except Exception as error:  # zipfile, zlib, json and numpy each have errors of their own
        raise InputError(f"{path} is cut short, damaged, or no saved result ({error}).") from None
    return contents, arrays
