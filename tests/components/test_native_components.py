"""Runs each TEST(...) of the C files here in a process of its own."""

import subprocess
from functools import cache

import pytest
from native_rig import HERE, PROGRAMS, build

CASES = {
    (name, case): modes
    for name, program in PROGRAMS.items()
    for case, modes in program.modes_by_case().items()
}
built = cache(build)


@pytest.mark.parametrize(("program", "case"), list(CASES))
def test_case(program, case):
    modes = CASES[program, case]
    command = [built(program, modes), case.split()[0], modes[0]]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_file_of_cases_is_in_a_program():
    with_cases = {path.name for path in HERE.glob("*.c") if "\nTEST" in path.read_text()}
    assert with_cases == {name for program in PROGRAMS.values() for name in program.cases}
