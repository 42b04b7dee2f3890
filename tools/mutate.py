"""Takes out each guard of tests/guards.toml in a copy of the tree, and demands that its test fail.

Give words of a guard's kind to run only some. See docs/design/testing.md.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from coresweep.support.paths import ROOT

DATA = ("components", "configs", "host", "placements", "sim")
FOLDERS = ("analysis", "bench", "tests", "tools", *DATA)
PATIENCE_S = 900


@dataclass(frozen=True)
class Guard:
    kind: str
    file: str
    text: str
    replacement: str
    test: str
    says: str  # a pattern for the failure, so that no other will pass for it
    in_ci: bool = False


def read_guards() -> list[Guard]:
    kinds = tomllib.loads((ROOT / "tests/guards.toml").read_text())
    return [Guard(kind, **each) for kind, guards in kinds.items() for each in guards]


def copy_tree(into: Path) -> None:
    for name in FOLDERS:
        shutil.copytree(ROOT / name, into / name)
    shutil.copy(ROOT / "pyproject.toml", into)


def run_tests(tree: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    paths = (tree / "bench", tree / "analysis", os.environ.get("PYTHONPATH"))
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(each) for each in paths if each),
        "PYTHONDONTWRITEBYTECODE": "1",  # a mutant's could outlive it
    }
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--color=no", *arguments]
    return subprocess.run(
        command, cwd=tree, env=environment, capture_output=True, text=True, timeout=PATIENCE_S
    )


def problem_with(guard: Guard, tree: Path) -> str:
    """Empty if the test fails as it should. The tree is left as it was."""
    path = tree / guard.file
    whole = path.read_text()
    if (count := whole.count(guard.text)) != 1:
        return f"{guard.file} has {guard.text!r} {count} times"
    path.write_text(whole.replace(guard.text, guard.replacement))
    try:
        done = run_tests(tree, guard.test)
    finally:
        path.write_text(whole)
    errors = "\n".join(re.findall(r"(?m)^E  (.*)", done.stdout))
    if done.returncode == 0:
        return "the test passed"
    if done.returncode != 1 or "zig failed" in errors or not re.search(guard.says, errors):
        return (
            f"the test failed, but not with {guard.says!r}:\n{errors or done.stdout}{done.stderr}"
        )
    return ""


def main(words: list[str]) -> int:
    guards = [each for each in read_guards() if not words or any(w in each.kind for w in words)]
    if not guards:
        sys.exit("No guard's kind has any of those words.")
    with tempfile.TemporaryDirectory() as scratch:
        copy_tree(Path(scratch))
        whole = run_tests(Path(scratch), *{each.test: None for each in guards})
        if whole.returncode:
            sys.exit(f"{whole.stdout}{whole.stderr}The tests fail with every guard in place.")
        caught = 0
        for guard in guards:
            problem = problem_with(guard, Path(scratch))
            caught += not problem
            print(f"{guard.kind}, in {guard.file}: {problem or 'caught'}", flush=True)
    print(f"{caught} of {len(guards)} caught")
    return caught != len(guards)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
