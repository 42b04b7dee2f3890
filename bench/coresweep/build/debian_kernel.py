"""Finding Debian 12's arm64 kernel, which is used unmodified and is not kept in this repository."""

import hashlib
import http.client
import io
import tarfile
import urllib.request
from functools import lru_cache
from pathlib import Path

from coresweep.model.linux_kernel import Kernel, load_kernel
from coresweep.support.compiler import made_once
from coresweep.support.errors import InputError
from coresweep.support.paths import cache

RELEASE, VERSION = "6.1.0-50-arm64", "6.1.176-1"
PACKAGE = f"linux-image-{RELEASE}-unsigned_{VERSION}_arm64.deb"
SHA256 = "31ba9c41615c6e3a2c5397671ecd169af9822871cf19a6ac711d56b39833bd08"
# The mirror drops a kernel some months after the next comes out. The archive keeps it by its SHA-1.
ORIGINS = (
    f"http://deb.debian.org/debian/pool/main/l/linux/{PACKAGE}",
    "https://snapshot.debian.org/file/7da7f622dacc706e04f6dd88ba271ebd6e9df976",
)
IMAGE = f"vmlinuz-{RELEASE}"
# The driver, and the modules that it needs.
MODULES = ("fec", "libphy", "of_mdio", "fwnode_mdio", "fixed_phy", "selftests")
AR_MAGIC_SIZE, AR_HEADER_SIZE = 8, 60


def find_debian_kernel() -> Kernel:
    return _read(made_once(cache() / f"linux-{VERSION}", lambda into: _unpack(_package(), into)))


@lru_cache(1)
def _read(folder: Path) -> Kernel:
    try:
        return load_kernel(folder / IMAGE, folder)
    except InputError as error:
        raise InputError(f"{folder} is damaged; delete it, and it is fetched again") from error


def _package() -> bytes:
    """One that the user has put in the cache, or else a download."""
    by_hand = cache() / PACKAGE
    advice = (
        f"Fetch {ORIGINS[0]} or else {ORIGINS[1]}, and save it as {by_hand}. Its SHA-256 is "
        f"{SHA256}. Or set linux.kernel to a kernel of your own."
    )
    if by_hand.is_file():
        if not _is_right(content := by_hand.read_bytes()):
            raise InputError(f"{by_hand} has the wrong checksum. {advice}")
        return content
    failures = []
    for url in ORIGINS:
        try:
            with urllib.request.urlopen(url, timeout=20) as response:
                content = bytes(response.read())
            if _is_right(content):
                return content
            failures.append(f"{url}: the download has the wrong checksum")
        except (OSError, http.client.HTTPException) as error:
            failures.append(f"{url}: {error}")
    raise InputError(
        "\n".join([f"Debian's Linux kernel could not be fetched. {advice}", *failures])
    )


def _is_right(package: bytes) -> bool:
    return hashlib.sha256(package).hexdigest() == SHA256


def _unpack(package: bytes, into: Path) -> None:
    """A package is an `ar` archive, whose last member holds its files."""
    at = AR_MAGIC_SIZE
    while not package.startswith(b"data.tar", at):
        size = int(package[at + 48 : at + 58])
        at += AR_HEADER_SIZE + size + size % 2
    wanted = {IMAGE, *(f"{name}.ko" for name in MODULES)}
    with tarfile.open(fileobj=io.BytesIO(package[at + AR_HEADER_SIZE :]), mode="r|xz") as tar:
        for member in tar:
            if (name := Path(member.name).name) in wanted and (content := tar.extractfile(member)):
                (into / name).write_bytes(content.read())
