"""clang-tidy on C files, by default all, each with the flags that it is compiled with."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from coresweep.build import host, programs, simulator
from coresweep.build.lwip import find_lwip
from coresweep.support.paths import COMPONENTS, ROOT

GUEST = programs.compiler_flags(programs.OWN_RUNTIME, find_lwip())
HOST = simulator.compiler_flags()
NATIVE = ["-std=gnu11", f"-I{ROOT / 'tests/components/fakes'}", f"-I{COMPONENTS}"]
NATIVE += [f"-I{COMPONENTS / 'client'}", f"-isystem{find_lwip() / 'src/include'}"]
FLAGS = {
    "components": GUEST,
    "starter": GUEST,
    "host": host.compiler_flags(),
    "sim": HOST,
    "tests/components": NATIVE,
    "tests/differential/guests": GUEST,
    "tests/differential": HOST,
    "tests/external/guests": GUEST,
    "tests/full/guests": GUEST,
    "tests/fuzz": [*NATIVE, "-D_GNU_SOURCE", f"-I{ROOT / 'host'}"],
    "tests/sim/guests": GUEST,
    "tests/sim": HOST,
}


def is_tidy(path: Path) -> bool:
    flags = next(flags for folder, flags in FLAGS.items() if path.is_relative_to(ROOT / folder))
    command = [Path(sys.executable).with_name("clang-tidy"), "--quiet", path, "--", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout, done.stderr)
    return done.returncode == 0


if __name__ == "__main__":
    everything = {path for folder in FLAGS for path in (ROOT / folder).rglob("*.c")}
    paths = [Path(name).resolve() for name in sys.argv[1:]] or sorted(everything)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(list(pool.map(is_tidy, paths)).count(False) > 0)
