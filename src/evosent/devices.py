"""Where the nets compute. Choosing imports neither torch nor Keras, so a run with no net never pays for them."""

import atexit
import ctypes
import multiprocessing
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from importlib.metadata import version

from evosent.errors import InputError

# A GPU that torch sees may still be too old for its build, or full. Prints how many there are, if all of them work.
_TRIAL = """
import sys, torch
devices = [f"cuda:{n}" for n in range(torch.cuda.device_count())] if sys.argv[1] == "cuda" else ["mps"]
for device in devices:
    layer = torch.nn.Conv2d(1, 2, 3).to(device)
    layer(torch.ones(2, 1, 8, 8, device=device)).sum().backward()
    assert layer.weight.grad.isfinite().all()
print(len(devices))
"""

requested = "auto"
"""Keras keeps all of a process's nets on one device, so this holds for the whole process."""

_keras_scope = ExitStack()
atexit.register(_keras_scope.close)  # while Keras is still there


def use_device(name: str) -> None:
    """Put this process's nets on `auto`, `cpu`, `cuda` or `mps` from now on, once a trial step has worked there."""
    global requested
    if name in ("cuda", "mps"):
        count, problem = _trial(name)
        if not count:
            raise InputError(f"The device '{name}' cannot be used: {problem}. Set device to cpu.")
    requested = name


def device() -> str:
    """What the request comes to. `auto` follows Keras's own variable, or else takes CUDA if it works, and never MPS."""
    if requested != "auto":
        return requested
    return os.environ.get("KERAS_TORCH_DEVICE") or ("cuda" if _may_have_cuda() and _trial("cuda")[0] else "cpu")


def gpu_count() -> int:
    """The GPUs that the nets may use."""
    return _trial("cuda")[0] if device() == "cuda" else int(device() != "cpu")


def place_nets() -> None:
    """Make Keras build, load and run nets on the device. Numbered workers take the GPUs in turn."""
    import keras
    import torch

    if (name := device()) == "cuda":
        worker = multiprocessing.current_process().name.rpartition("-")[2]
        name = f"cuda:{int(worker) % torch.cuda.device_count() if worker.isdigit() else 0}"
        torch.cuda.set_device(name)
    # The scope stays open, since a fitted net is of no use while Keras sends its inputs elsewhere.
    _keras_scope.close()
    _keras_scope.enter_context(keras.device(name))


def has_bfloat16(device_type: str) -> bool:
    """Where the processor has it, products in bfloat16 are two or three times as fast. Elsewhere they are slower."""
    import torch

    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(False)
    return device_type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@cache
def _may_have_cuda() -> bool:
    """Most machines lack NVIDIA's driver or a CUDA build of torch, and are spared the trial's seconds."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return not version("torch").endswith("+cpu")


@cache
def _trial(name: str) -> tuple[int, str]:
    """How many such devices work, and why if none does. In a process of its own, as a bad driver can crash it."""
    done = subprocess.run([sys.executable, "-c", _TRIAL, name], capture_output=True, text=True, errors="replace")
    if not done.returncode:
        return int(done.stdout.split()[-1]), "torch sees none"
    errors = [line.rstrip(". ") for line in done.stderr.splitlines() if "Error: " in line]
    return 0, errors[-1] if errors else "a trial step crashed"
