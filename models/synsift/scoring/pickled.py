"""The head for classifiers that cannot be compiled, which joblib saves inside the model file.

Loading a pickle runs code, so it is done only from a file that belongs to this user and that nobody else
may write. A pickle from other versions of the libraries is refused, which makes the retrainer rebuild.
"""

import io
import os
import stat
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from synsift.common.errors import ModelError
from synsift.scoring.file import Arrays, outdated
from synsift.scoring.rows import Rows

_LIBRARIES = ("scikit-learn", "scipy", "numpy", "joblib", "synsift")


def pickled(classifier: Any) -> Arrays:
    saved = io.BytesIO()
    joblib.dump(classifier, saved)
    parts = {"pickle": saved.getvalue(), "libraries": ", ".join(_libraries()).encode()}
    return {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}


class PickledHead:
    def __init__(self, arrays: Arrays, path: Path) -> None:
        saved = arrays["pickle"].tobytes()
        _require_own(
            path, saved
        )  # first, or another user's installation would rebuild what it finds outdated
        then = arrays["libraries"].tobytes().decode().split(", ")
        if changed := [library for library in then if library not in _libraries()]:
            raise outdated(path, f"was saved with {', '.join(changed)}, and another version is installed")
        try:
            self._classifier = joblib.load(io.BytesIO(saved))
        except (ImportError, AttributeError) as error:
            raise outdated(path, f"holds a classifier whose code has moved ({error})") from error

    def margins(self, rows: Rows) -> NDArray[np.float64]:
        return np.asarray(self._classifier.decision_function(self._matrix(rows)), np.float64)

    def contributions(self, row: Rows) -> NDArray[np.floating]:
        return np.asarray(self._classifier.contributions(self._matrix(row)))

    def _matrix(self, rows: Rows) -> sparse.csr_array:
        return sparse.csr_array(rows[::-1], (len(rows.indptr) - 1, self._classifier.n_features_in_))


def _libraries() -> list[str]:
    return [f"{name} {version(name)}" for name in _LIBRARIES]


def _require_own(path: Path, saved: bytes) -> None:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        # The name may lead to another file by now, and only one that holds these bytes vouches for them.
        if (
            status.st_uid == os.geteuid()
            and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
            and saved in file.read()
        ):
            return
    raise ModelError(
        f"The model {path} holds a classifier that runs code when it is loaded, so it must belong to you and "
        "be writable by nobody else. Run this as its owner (sudo -u), mend its mode (chmod go-w), "
        "or train a linear or ifs classifier, which anyone may load."
    )
