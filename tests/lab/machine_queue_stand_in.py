"""Stands in for mq.sh, with the folder `server` for its server. It has the traits that matter:
a wait goes on there when its client dies, and a job tidies up only if it ends by itself."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

LOCK, WAITING, IMAGE = (Path("server", name) for name in ("lock", "waiting", "image"))


def holds(key):
    return LOCK.exists() and LOCK.read_text().split()[0] == key


def wait(key, expiry_s):
    WAITING.write_text(key)
    if server_side := os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(server_side, 0)[1]))
    os.setsid()
    deadline = time.monotonic() + 60
    while LOCK.exists() and WAITING.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    if LOCK.exists() or not WAITING.exists():
        sys.exit(2)
    LOCK.write_text(f"{key} {expiry_s}")
    WAITING.unlink()


def run(key, image):
    if not holds(key):
        sys.exit("the lock is not yours")
    shutil.copy(image, IMAGE)
    with subprocess.Popen([image, os.environ["ARGUMENTS"]], stdin=subprocess.DEVNULL) as board:
        while sys.stdin.read(1) != "\x03":
            time.sleep(0.02)
        board.kill()
    time.sleep(0.3)  # for another ssh
    IMAGE.unlink()


parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["sem", "run"])
parser.add_argument("-n", action="store_true")
parser.add_argument("-T", type=int, default=0)
for flag in ("-wait", "-cancel", "-signal", "-k", "-s", "-c", "-f"):
    parser.add_argument(flag)
given = parser.parse_args()
if given.command == "run":
    run(given.k, given.f)
elif given.wait:
    wait(given.k, given.T)
elif given.cancel and WAITING.exists() and WAITING.read_text() == given.k:
    WAITING.unlink()
elif given.signal and holds(given.k):
    LOCK.unlink()
