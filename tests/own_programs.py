"""A test's own C, built as a protection domain's program."""

import tempfile
from pathlib import Path

from coresweep.build.programs import compile_objects, library_sources, link_command, object_files
from coresweep.support.compiler import compile_all


def build_programs(programs, runtime, out, *, whole=False):
    """Link NAME.elf for each program with components/lib/. If `whole`, each is optimised as it is
    linked, and Microkit can set only the symbols in SET_BY_MICROKIT."""
    library = library_sources(runtime)
    sources = (path for paths in (library, *programs.values()) for path in paths)
    with tempfile.TemporaryDirectory() as scratch:
        objects = object_files(sources, Path(scratch))
        compile_objects(objects, runtime, whole=whole)
        compile_all(
            link_command([objects[p] for p in (*own, *library)], runtime, out / f"{name}.elf")
            for name, own in programs.items()
        )
