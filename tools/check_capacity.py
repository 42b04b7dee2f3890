"""Compare traffic.find_capacity with a fine grid of ordinary runs, in the simulator."""

import sys

from evaluation import Row, simulate, write_table

SYSTEMS = {
    "cpu": "clients.a.work = 20\ntraffic.payload = 256",
    "small_packets": "traffic.payload = 64",
    "budget": 'system.placement = "two_core"\ncomponents.driver.budget_us = 40\n'
    "traffic.payload = 512",
    "wire": "",
    "two_clients": "clients = {a.work = 10, b = {work = 2, load_mbps = 250}}\n"
    "traffic.payload = 512",
    "two_states": 'system.placement = "two_core"\nclients.a.work = 30\ntraffic.payload = 256\n'
    "clients.b = {work = 2, load_mbps = 250}",
    "5%_loss": "traffic.payload = 256\ntraffic.max_loss_percent = 5",
}
# Off by half a step, so that no load of the grid is the answer.
OFFSETS = [0.005 * (step + 0.5) for step in range(-5, 4)]


def check(name: str) -> Row:
    found = simulate(f"traffic.find_capacity = true\n{SYSTEMS[name]}")
    grid = [SYSTEMS[name]]
    for number, offset in enumerate(OFFSETS):
        for client, load in zip(found.flows.client, found.flows.offered_mbps, strict=True):
            grid.append(f"variants.v{number}.clients.{client}.load_mbps = {load * (1 + offset)}")
    carried = simulate("\n".join(grid)).points.query("carried").point
    return {
        "system": f"`{name}`",
        "capacity, Mb/s": f"{found.points.capacity_mbps[0]:.1f}",
        "runs": found.points.capacity_runs[0],
        "the grid's highest": f"{OFFSETS[carried.max()]:+.2%}" if len(carried) else "none",
    }


if __name__ == "__main__":
    write_table("capacity", list(map(check, sys.argv[1:] or SYSTEMS)), trial=bool(sys.argv[1:]))
