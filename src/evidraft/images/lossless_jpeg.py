"""Lossless JPEG, decoded in a process of its own: GDCM, its one permissive decoder, aborts on some damaged files."""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from pydicom import dcmread
from pydicom.pixels import pixel_array

_ONE_AT_A_TIME = threading.Lock()


def decode_frame(file: Path, index: int) -> np.ndarray:
    """Raises ValueError if the decoder fails or ends. The next call then starts another."""
    with _ONE_AT_A_TIME:
        process = _decoder()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(json.dumps([str(file.absolute()), index]).encode() + b"\n")
            process.stdin.flush()
            dtype, shape, size = json.loads(process.stdout.readline())
            return np.frombuffer(process.stdout.read(size), dtype).reshape(shape)
        except BaseException as error:  # after an interrupt too, or its answer would be taken for the next file's
            _decoder.cache_clear()
            _stop(process)
            if isinstance(error, OSError | ValueError):
                raise ValueError("the lossless JPEG data is damaged") from None
            raise


@cache
def _decoder() -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", __name__]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    atexit.register(_stop, process)
    return process


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


def _serve() -> None:
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # whatever the decoder prints stays out of the answers
        for file, index in map(json.loads, sys.stdin):
            dataset = dcmread(file, force=True)
            dataset.NumberOfFrames = dataset.get("NumberOfFrames") or 1
            pixels = pixel_array(dataset, index=index, decoding_plugin="gdcm")
            answers.write(json.dumps([pixels.dtype.str, pixels.shape, pixels.nbytes]).encode() + b"\n")
            answers.write(pixels.tobytes())
            answers.flush()


if __name__ == "__main__":
    _serve()
