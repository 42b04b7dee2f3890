"""What a lone packet costs in the simulator and on the real kernel in QEMU."""

from collections.abc import Iterator

from count_comparison import SYSTEMS, both_sides
from evaluation import Row, markdown, write_table


def rows() -> Iterator[Row]:
    for system in SYSTEMS:
        sides = dict(zip(("simulated", "emulated"), both_sides(system), strict=True))
        row, by_component = {"kernel": system}, []
        for name, side in sides.items():
            row[f"user instructions, {name}"] = f"{sum(side.user_instructions.values()):,.0f}"
            row[f"kernel entries, {name}"] = f"{side.kernel_entries:.1f}"
            counts = side.user_instructions | {"checksums": side.checksum_instructions}
            by_component.append({system: name} | {k: f"{n:,.0f}" for k, n in counts.items()})
        print(markdown(by_component), end="\n\n")
        yield row


if __name__ == "__main__":
    write_table("counts", list(rows()))
