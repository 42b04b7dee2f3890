"""Finding lwIP's source, which is used unmodified and is not kept in this repository."""

import hashlib
import os
import re
import shutil
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from coresweep.support.compiler import digest, made_once, run_tool
from coresweep.support.errors import InputError
from coresweep.support.paths import cache

VERSION = "2.2.1"
UPSTREAM = "https://github.com/lwip-tcpip/lwip/archive/refs/tags/STABLE-2_2_1_RELEASE.tar.gz"
DEBIAN_RELEASE = "trixie"
DEBIAN_FILE = "lwip_2.2.1+dfsg1.orig.tar.xz"
DEBIAN_SHA256 = "83729c274c499d3348e9fbbe043a3113f3fa8953e7efddc7c21c7fcbb1f2b7b1"
# Of the C files under src/ in that archive. An upstream download must match it too.
SOURCE_DIGEST = "18b6abc17030fae24b0e718354f2433ae9dd2c0c4880d61ad7e2b59dff3a303b"

SOURCES = (
    *(f"core/{name}.c" for name in ("def", "inet_chksum", "init", "ip", "mem", "memp")),
    *(f"core/{name}.c" for name in ("netif", "pbuf", "stats", "timeouts", "udp")),
    *(f"core/{name}.c" for name in ("tcp", "tcp_in", "tcp_out")),
    *(f"core/ipv4/{name}.c" for name in ("dhcp", "etharp", "icmp", "ip4", "ip4_addr")),
    "netif/ethernet.c",
)


def source_digest(folder: Path) -> str:
    parts = (digest(folder / "src" / part, ".c", ".h") for part in ("core", "include", "netif"))
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def _local_lwip() -> Path | None:
    """LWIP_DIR, else the cache."""
    if given := os.environ.get("LWIP_DIR"):
        header = Path(given) / "src/include/lwip/init.h"
        if not header.is_file():
            raise InputError(f"LWIP_DIR is {given}, which is not lwIP's source: no {header}")
        numbers = re.findall(r"#define LWIP_VERSION_(?:M..OR|REVISION) +(\d+)", header.read_text())
        if ".".join(numbers) != VERSION:
            raise InputError(f"LWIP_DIR holds lwIP {'.'.join(numbers)}; {VERSION} is needed")
        return Path(given).absolute()
    return _cached() if _cached().is_dir() else None


def find_lwip() -> Path:
    return _local_lwip() or made_once(_cached(), _download)


def _cached() -> Path:
    return cache() / f"lwip-{VERSION}"


def _download(into: Path) -> None:
    failures = []
    for origin, fetch in (("upstream", _from_upstream), ("Debian", _from_debian)):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                _unpack(fetch(Path(scratch)), into)
                return
            except (OSError, tarfile.TarError, InputError) as error:
                failures.append(f"{origin}: {error}")
                shutil.rmtree(into / "src", ignore_errors=True)
    raise InputError(
        f"lwIP {VERSION} could not be fetched. Unpack its source anywhere and set LWIP_DIR.\n"
        + "\n".join(failures)
    )


def _unpack(archive: Path, into: Path) -> None:
    # By hand, since Debian 12's Python has no safe filter for extractall.
    with tarfile.open(archive) as tar:
        for member in tar:
            parts = Path(member.name).parts[1:]
            wanted = member.isfile() and parts[:1] == ("src",) and ".." not in parts
            if wanted and (content := tar.extractfile(member)):
                into.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
                into.joinpath(*parts).write_bytes(content.read())
    if source_digest(into) != SOURCE_DIGEST:
        raise InputError(f"the archive does not hold the sources of lwIP {VERSION}")


def _from_upstream(scratch: Path) -> Path:
    with urllib.request.urlopen(UPSTREAM, timeout=20) as response:
        (scratch / "lwip.tar.gz").write_bytes(response.read())
    return scratch / "lwip.tar.gz"


def _from_debian(scratch: Path) -> Path:
    """apt-get with lists and a cache of its own needs no root and changes nothing."""
    targets = run_tool(
        "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(COMPONENT)"
    )
    mirrors = re.findall(r"^(\S+) main$", targets, flags=re.MULTILINE)
    mirror = next((url for url in mirrors if re.search(r"/debian(/|\.list)?$", url)), None)
    if mirror is None:
        raise InputError("apt has no Debian mirror")
    # The keyring may predate that release; the archive's checksum vouches for it instead.
    (scratch / "sources.list").write_text(f"deb-src [trusted=yes] {mirror} {DEBIAN_RELEASE} main\n")
    for folder in ("lists/partial", "cache/archives/partial", "none"):
        (scratch / folder).mkdir(parents=True)
    options = [
        f"-oDir::Etc::SourceList={scratch / 'sources.list'}",
        f"-oDir::Etc::SourceParts={scratch / 'none'}",
        f"-oDir::State::Lists={scratch / 'lists'}",
        f"-oDir::Cache={scratch / 'cache'}",
    ]
    run_tool("apt-get", *options, "update")
    run_tool("apt-get", *options, "source", "--download-only", "lwip", cwd=scratch)
    archive = scratch / DEBIAN_FILE
    if hashlib.sha256(archive.read_bytes()).hexdigest() != DEBIAN_SHA256:
        raise InputError(f"{DEBIAN_FILE} has the wrong checksum")
    return archive
