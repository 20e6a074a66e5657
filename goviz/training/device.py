"""Choose the hardware and the precision."""

import ctypes
import platform
from functools import cache
from importlib.metadata import version
from typing import Any

import torch

from goviz import GovizError


def choose_device(wanted: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [name for name, found in present.items() if found]
    if wanted != "auto" and wanted not in available:
        raise GovizError(f"device must be one of auto, {', '.join(available)} on this machine; not {wanted!r}.")
    return torch.device(available[0] if wanted == "auto" else wanted)


@cache
def keep_freed_memory() -> None:
    """Stop glibc from handing each step's activations back to the system, only to fault them in again at the next."""
    if platform.libc_ver()[0] == "glibc":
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
