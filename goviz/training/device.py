"""Choose the hardware and the precision."""

import ctypes
import os
import platform
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

import torch

from goviz import GovizError

GPU_NAMES = {"cuda": "NVIDIA GPU", "mps": "Apple GPU"}
LEAST_FREE_BYTES = 200_000_000  # about what the default run takes on a GPU
INSTALLING_CUDA = (
    "uv pip install --reinstall torch torchvision --torch-backend=auto, or as pytorch.org/get-started says"
)


class Choice(NamedTuple):
    device: torch.device
    note: str = ""  # why a GPU that is there is not used


def choose_device(wanted: str) -> Choice:
    """`auto` is a GPU that works, and otherwise the CPU. `cpu` never touches a GPU."""
    if wanted == "cpu":
        return Choice(torch.device("cpu"))
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    gpu = next((name for name, found in present.items() if found and wanted in (name, "auto")), None)
    if gpu and not (obstacle := _obstacle(torch.device(gpu))):
        return Choice(torch.device(gpu))
    if gpu:
        reason = f"The {GPU_NAMES[gpu]} cannot be used: {obstacle}"
    else:
        reason = _unseen_nvidia_card() if wanted != "mps" else ""
    if wanted != "auto":
        raise GovizError(
            f"{reason or f'torch finds no {GPU_NAMES[wanted]} on this machine.'} Set device to cpu or auto."
        )
    return Choice(torch.device("cpu"), reason and f"Training on the CPU. {reason}")


def _obstacle(gpu: torch.device) -> str:
    """torch calls a GPU available even when it is full, or is too old for the kernels that torch was built with."""
    try:
        _try_out(gpu)
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0].rstrip(".")
        if "no kernel image" in first_line:
            return f"this torch has no kernels for it. Install one that has: {INSTALLING_CUDA}."
        return f"{first_line}."
    return ""


def _try_out(gpu: torch.device) -> None:
    if gpu.type == "cuda" and torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() < LEAST_FREE_BYTES:
        raise MemoryError("its memory is full")
    with torch.enable_grad():
        filters = torch.ones(4, 1, 3, 3, device=gpu, requires_grad=True)
        maps = torch.conv2d(torch.ones(2, 1, 8, 8, device=gpu), filters).flatten(1)
        total = (maps @ maps.T).sum()
        total.backward()
    total.item()  # waits for the device, which reports its errors late


@cache
def _unseen_nvidia_card() -> str:
    """What to do about a card that NVIDIA's own tool lists and torch does not."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:  # hidden on purpose
        return ""
    try:
        subprocess.run(
            ["nvidia-smi", "--list-gpus"], stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=10
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    cause = f"its driver does not run CUDA {torch.version.cuda}" if torch.version.cuda else "it was built without CUDA"
    return f"There is an NVIDIA GPU, but this torch cannot use it: {cause}. Install one that can: {INSTALLING_CUDA}."


def memory_format(device: torch.device) -> torch.memory_format:
    """On Apple GPUs, channels-last breaks the backward pass of batch norm and pooling (PyTorch issue 175189)."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


@cache
def keep_freed_memory() -> None:
    """Stop glibc from handing each step's activations back to the system, only to fault them in again at the next."""
    # Off Linux, libc_ver searches the whole of Python's executable.
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


def has_fast_bf16(device: torch.device) -> bool:
    """Without instructions for it, bfloat16 is emulated, and several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(capabilities.get("amx_bf16") or capabilities.get("avx512_bf16"))


def describe_environment(device: torch.device, bf16: bool) -> dict[str, Any]:
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return {
        "device": device.type,
        "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else processor,
        "precision": "bfloat16" if bf16 else "float32",
        "threads": torch.get_num_threads(),
        "versions": {"python": platform.python_version(), "torch": str(torch.__version__), "numpy": version("numpy")},
    }
