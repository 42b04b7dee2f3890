"""What a lone packet costs in the simulator and on the real kernel. See docs/counts.md."""

import sys

from coresweep.support.errors import InputError
from count_comparison import SYSTEMS, both_sides


def print_row(name: str, simulated: float, emulated: float) -> None:
    gap = f"{simulated / emulated - 1:+8.1%}" if min(simulated, emulated) >= 1 else ""
    print(f"  {name:26}{simulated:10.1f}{emulated:10.1f}{gap}")


def compare(system: str) -> None:
    simulated, emulated = both_sides(system)
    ours, theirs = simulated.user_instructions, emulated.user_instructions
    print(f"{system:28} simulated  emulated")
    for name in ours | theirs:
        print_row(f"  {name}", ours.get(name, 0), theirs.get(name, 0))
    print_row("user instructions", sum(ours.values()), sum(theirs.values()))
    print_row("kernel entries", simulated.kernel_entries, emulated.kernel_entries)
    print_row(
        "set aside: checksums", simulated.checksum_instructions, emulated.checksum_instructions
    )


if __name__ == "__main__":
    try:
        for each in SYSTEMS:
            compare(each)
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
