"""Fetching Debian's kernel, and reading a user's own. All the files here are made up."""

import gzip
import hashlib
import io
import lzma
import struct
import tarfile

import pytest

from coresweep.build import debian_kernel
from coresweep.build.debian_kernel import IMAGE, PACKAGE, find_debian_kernel
from coresweep.model.linux_kernel import load_kernel
from coresweep.support.errors import InputError
from harness_rig import points_of


def made_up_image(flags=2):
    header = struct.pack("<8xQQQ24x4s4x", 0, 1 << 20, flags, b"ARMd")
    return header + b"Linux version 6.1.9-mine (me)"


def made_up_module(*needs):
    return f"\x7fELF\0depends={','.join(needs)}\0".encode()


def as_efi_program(image, declared_length):
    pe = struct.pack("<4s2xH12xH2x", b"PE", 1, 0)
    section = struct.pack("<16xII16x", declared_length - 64, 64)
    return b"MZ" + image[2:60] + struct.pack("<I", 64) + pe + section


def made_up_package():
    files = {
        f"./boot/{IMAGE}": made_up_image(),
        "./lib/modules/x/fec.ko": made_up_module("libphy"),
        "./lib/modules/x/libphy.ko": made_up_module(),
        "./lib/modules/x/unwanted.ko": made_up_module(),
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz", preset=0) as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    members = {
        "debian-binary": b"2.0\n",
        "control.tar.xz": b"odd",
        "data.tar.xz": packed.getvalue(),
    }
    return b"!<arch>\n" + b"".join(
        f"{name:48}{len(content):<10}`\n".encode() + content + b"\n" * (len(content) % 2)
        for name, content in members.items()
    )


@pytest.fixture
def origins(tmp_path, monkeypatch):
    """Two files that are not there yet, in place of Debian's servers."""
    paths = [tmp_path / "mirror", tmp_path / "archive"]
    monkeypatch.setenv("CORESWEEP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(debian_kernel, "ORIGINS", [path.as_uri() for path in paths])
    monkeypatch.setattr(debian_kernel, "SHA256", hashlib.sha256(made_up_package()).hexdigest())
    return paths


def test_the_second_origin_stands_in_for_a_wrong_first_and_is_asked_once(origins, tmp_path):
    origins[0].write_bytes(b"a captive portal")
    origins[1].write_bytes(made_up_package())
    assert [name for name, _ in find_debian_kernel().modules] == ["libphy", "fec"]
    origins[1].unlink()
    assert find_debian_kernel().image == made_up_image()
    assert not list(tmp_path.rglob("unwanted.ko"))


def test_with_no_network_the_message_says_what_to_put_where_and_that_works(origins, tmp_path):
    by_hand = tmp_path / "cache" / PACKAGE
    with pytest.raises(InputError, match="could not be fetched") as refusal:
        find_debian_kernel()
    assert f"Fetch {origins[0].as_uri()} or else" in str(refusal.value)
    assert f"save it as {by_hand}." in str(refusal.value)
    by_hand.write_bytes(made_up_package()[:-9])
    with pytest.raises(InputError, match=r"has the wrong checksum\. Fetch .* and save it as"):
        find_debian_kernel()
    by_hand.write_bytes(made_up_package())
    assert find_debian_kernel().identity["version"] == "6.1.9-mine"


def test_a_damaged_cache_is_named(origins, tmp_path):
    (folder := tmp_path / f"cache/linux-{debian_kernel.VERSION}").mkdir(parents=True)
    with pytest.raises(InputError, match=f"{folder} is damaged; delete it"):
        find_debian_kernel()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "No such file"),
        (b"", "not the Image of an arm64"),
        (b"\x7fELF" + bytes(99), "not the Image of an arm64"),
        (made_up_package(), "not the Image of an arm64"),
        (gzip.compress(made_up_image())[:-9], "can't be unpacked"),
        (as_efi_program(made_up_image(), 129), "cut short, at 128 bytes"),
        (as_efi_program(made_up_image(), 128)[:99], "cut short"),
        (made_up_image(flags=3), "big-endian"),
        (made_up_image(flags=4), "16 KiB"),
    ],
    ids=range(9),
)
def test_a_wrong_kernel_file_is_refused_with_what_to_give(tmp_path, content, problem):
    if content is not None:
        (tmp_path / "Image").write_bytes(content)
    with pytest.raises(InputError, match=rf"linux\.kernel: .*{problem}.*; give arch/arm64/boot"):
        points_of(f'system.os = "linux"\nlinux.kernel = "{tmp_path}/Image"')


def test_the_driver_comes_after_all_that_it_needs_however_they_are_packed(tmp_path):
    image = as_efi_program(made_up_image(), 128)
    (tmp_path / "Image.gz").write_bytes(gzip.compress(image))
    (tmp_path / "net").mkdir()
    (tmp_path / "net/fec.ko.xz").write_bytes(lzma.compress(made_up_module("of_mdio", "libphy")))
    (tmp_path / "of-mdio.ko.gz").write_bytes(gzip.compress(made_up_module("libphy")))
    with pytest.raises(InputError, match=r"linux\.modules: .* one libphy\.ko, and has 0"):
        load_kernel(tmp_path / "Image.gz", tmp_path)
    (tmp_path / "libphy.ko").write_bytes(made_up_module())
    kernel = load_kernel(tmp_path / "Image.gz", tmp_path)
    assert kernel.image == image
    assert kernel.modules == (
        ("libphy", made_up_module()),
        ("of_mdio", made_up_module("libphy")),
        ("fec", made_up_module("of_mdio", "libphy")),
    )
