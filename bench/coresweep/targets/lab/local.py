"""The labs that need no file: QEMU, and Linux on this host. Both use loopback addresses only."""

import random
import shlex
import shutil

from coresweep.model.board import load_board
from coresweep.model.network import Network
from coresweep.support.errors import InputError
from coresweep.targets.generators.ports import TCP_ECHO_PORT, UDP_ECHO_PORT, UTILISATION_PORT
from coresweep.targets.lab.file import Boot, Lab, LinuxBoot, Timeouts

QEMU_BOARD = "qemu_virt_aarch64"

# seL4 takes the counter for 62.5 MHz, so its ticks and time slices become 62.5 times as long.
# At full rate, on a host with few cores, they expire faster than vCPUs can pass the kernel's lock
# on, and the guest stalls for good. Our own clocks read the true rate.
CPU = "cortex-a53,cntfrq=1000000"
USER_NETWORK = "user,ipv6=off"


def find_qemu() -> str:
    if path := shutil.which("qemu-system-aarch64"):
        return path
    raise InputError("qemu-system-aarch64 is not on PATH; on Debian it is in qemu-system-arm")


def qemu_command(image: str, cores: int, serial: str, netdev: str) -> list[str]:
    """The machine that qemu_virt_aarch64 images expect. The rest are QEMU's own option values."""
    return [
        *("qemu-system-aarch64", "-machine", "virt,virtualization=on", "-cpu", CPU),
        *("-m", "2G", "-smp", str(cores), "-display", "none", "-monitor", "none"),
        *("-serial", serial, "-device", f"loader,file={image},addr=0x70000000,cpu-num=0"),
        *("-global", "virtio-mmio.force-legacy=false"),
        *("-device", "virtio-net-device,netdev=net,bus=virtio-mmio-bus.0"),
        *("-netdev", f"{netdev},id=net"),
    ]


def loopback_addresses(count: int) -> list[str]:
    """Linux answers on all of 127/8, so each user of the fixed ports can have addresses apart."""
    pick = random.SystemRandom()
    network = f"127.{pick.randrange(1, 255)}.{pick.randrange(256)}"
    return [f"{network}.{i + 1}" for i in range(count)]


def qemu_lab(clients: int) -> Lab:
    """QEMU's own DHCP server hands out the same addresses that are our default."""
    guests = [str(Network().address_of(i)) for i in range(clients)]
    reach = dict(zip(guests, loopback_addresses(clients), strict=True))
    ports = (("udp", UDP_ECHO_PORT), ("tcp", TCP_ECHO_PORT), ("tcp", UTILISATION_PORT))
    forwards = [
        f"hostfwd={protocol}:{host}:{port}-{guest}:{port}"
        for guest, host in reach.items()
        for protocol, port in ports
    ]
    netdev = ",".join([USER_NETWORK, *forwards])
    command = qemu_command("loader.img", load_board(QEMU_BOARD).cores, "stdio", netdev)
    console = f'cd "$(dirname "$IMAGE")" && exec {shlex.join(command)}'
    return Lab(board=QEMU_BOARD, sel4=Boot(console=console), reach=reach)


def host_lab(clients: int) -> Lab:
    linux = LinuxBoot(console='exec "$IMAGE" $ARGUMENTS', addresses=loopback_addresses(clients))
    return Lab(board=QEMU_BOARD, linux=linux, timeouts=Timeouts(boot_s=10))
