"""The model file: a JSON description and plain arrays, which are mapped into memory and never copied.

    "SYNSIFT\\0", format version, CRC-32 of all that follows, length of the JSON     8 + 4 + 4 + 8 bytes
    JSON: {"about": ..., "arrays": {name: [dtype, shape, offset]}}
    the arrays, each at a multiple of 64 bytes from the end of the JSON

A file is replaced whole and never rewritten, so a mapping stays valid for as long as it is used.
"""

import math
import mmap
import struct
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from synsift.common.errors import ModelError, OutdatedModel
from synsift.common.files import replacing

Arrays = dict[str, NDArray[Any]]

FORMAT_VERSION = 1
_MAGIC = b"SYNSIFT\0"
_PREFIX = struct.Struct("<8sIIQ")
_ALIGNMENT = 64


def write_model_file(path: Path, about: object, arrays: Arrays) -> None:
    places, blocks, offset = {}, [], 0
    for name, array in arrays.items():
        places[name] = (array.dtype.str, array.shape, offset)
        blocks.append(array.tobytes() + bytes(-array.nbytes % _ALIGNMENT))
        offset += len(blocks[-1])
    description = msgspec.json.encode({"about": about, "arrays": places})
    description += b" " * (-(_PREFIX.size + len(description)) % _ALIGNMENT)
    checksum = zlib.crc32(description)
    for block in blocks:
        checksum = zlib.crc32(block, checksum)
    with replacing(path) as file:
        file.writelines(
            [_PREFIX.pack(_MAGIC, FORMAT_VERSION, checksum, len(description)), description, *blocks]
        )


def read_model_file(path: Path) -> tuple[dict[str, Any], Arrays]:
    try:
        with path.open("rb") as file:
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        magic, version, checksum, length = _PREFIX.unpack_from(content)
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from error
    except (ValueError, struct.error) as error:
        raise unusable(path, "is cut short") from error
    if magic != _MAGIC:
        raise unusable(path, "is not a Synsift model")
    if version != FORMAT_VERSION:
        raise outdated(path, f"has format {version}, and this release reads format {FORMAT_VERSION}")
    if zlib.crc32(content[_PREFIX.size :]) != checksum:
        raise unusable(path, "is damaged")
    start = _PREFIX.size + length
    description = msgspec.json.decode(content[_PREFIX.size : start])
    return description["about"], {
        name: np.frombuffer(content, dtype, math.prod(shape), start + offset).reshape(shape)
        for name, (dtype, shape, offset) in description["arrays"].items()
    }


def unusable(path: Path, reason: str) -> ModelError:
    return ModelError(
        f"The model {path} {reason}. `synsift train` builds a new one from the stored messages."
    )


def outdated(path: Path, reason: str) -> ModelError:
    """For a sound file that another release, or another version of a library, wrote.

    It is rebuilt unasked. `train` would be bad advice, since that ends a rollback and skips the quality gate.
    """
    return OutdatedModel(f"The model {path} {reason}.")
