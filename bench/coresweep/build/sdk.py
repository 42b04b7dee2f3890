"""The Microkit SDK and its kernels: MICROKIT_SDK, else the cache, else the official release."""

import hashlib
import os
import platform
import shutil
import tempfile
import urllib.request
from http.client import HTTPException
from pathlib import Path

from coresweep.model.board import Board
from coresweep.model.image import KERNEL
from coresweep.model.system_table import System
from coresweep.support.compiler import digest, made_once, run_tool
from coresweep.support.errors import InputError
from coresweep.support.paths import cache

SDK_VERSION = "2.3.0"
RELEASES = "https://github.com/seL4/microkit/releases"
BY_HAND = f"download {SDK_VERSION} from {RELEASES}, unpack it, and set MICROKIT_SDK to it"


def find_sdk() -> Path:
    """Never downloads."""
    if given := os.environ.get("MICROKIT_SDK"):
        return _checked(Path(given).absolute())
    if not _cached().is_dir():
        raise InputError(f"MICROKIT_SDK is not set. The first image fetches it; or {BY_HAND}")
    return _checked(_cached())


def fetch_sdk() -> Path:
    if not os.environ.get("MICROKIT_SDK"):
        made_once(_cached(), _download)
    return find_sdk()


def sdk_config(system: System) -> str:
    return f"smp-{system.kernel_config}" if system.kernel == "smp" else system.kernel_config


def kernel_folder(system: System, board: Board) -> Path:
    sdk, config = fetch_sdk(), sdk_config(system)
    folder = sdk / "board" / board.name / config
    if not folder.is_dir():
        raise InputError(f"the Microkit SDK at {sdk} has no {config} kernel for {board.name}")
    return folder


def identify_kernel(system: System, board: Board) -> dict[str, dict[str, str]]:
    """For a manifest. A user's own build has the SDK's version, and differs in its digests."""
    sdk, folder = fetch_sdk(), kernel_folder(system, board)
    tool, kernel = sdk / "bin/microkit", folder / "elf" / KERNEL
    rest = digest(folder, ".elf", ".a", ".h", ".ld", ".json")
    identity = {
        "sdk_version": (sdk / "VERSION").read_text().strip(),
        "sdk_digest": hashlib.sha256(tool.read_bytes() + rest.encode()).hexdigest(),
        "kernel_sha256": hashlib.sha256(kernel.read_bytes()).hexdigest(),
    }
    return {f"{board.name}/{folder.name}": identity}


def _cached() -> Path:
    return cache() / f"microkit-sdk-{SDK_VERSION}"


def _checked(sdk: Path) -> Path:
    if not (sdk / "bin/microkit").is_file() or not (sdk / "VERSION").is_file():
        raise InputError(f"there is no Microkit SDK at {sdk}; {BY_HAND}")
    if (version := (sdk / "VERSION").read_text().strip()).partition("-")[0] != SDK_VERSION:
        raise InputError(f"the Microkit SDK at {sdk} is {version}; {SDK_VERSION} is needed")
    return sdk


def _download(into: Path) -> None:
    """No checksum is pinned, as none has been computed from the real file: HTTPS vouches for it."""
    system = "macos" if platform.system() == "Darwin" else "linux"
    machine = "x86-64" if platform.machine() == "x86_64" else "aarch64"
    url = f"{RELEASES}/download/{SDK_VERSION}/microkit-sdk-{SDK_VERSION}-{system}-{machine}.tar.gz"
    try:
        with tempfile.NamedTemporaryFile() as archive:
            with urllib.request.urlopen(url, timeout=30) as response:
                shutil.copyfileobj(response, archive)
            archive.flush()
            run_tool("tar", "-xzf", archive.name, "--strip-components=1", "-C", into)
        _checked(into)
    except (OSError, HTTPException, InputError) as error:
        raise InputError(f"the Microkit SDK could not be fetched ({error}); {BY_HAND}") from error
