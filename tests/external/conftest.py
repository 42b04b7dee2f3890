import pytest

from coresweep.build.components import build_components
from coresweep.system.modes import variants_to_link
from coresweep.system.topology import Topology
from harness_rig import BOARD, points_of


@pytest.fixture
def export(tmp_path):
    """Writes out the system of an experiment. Returns the line that runs it as an external one."""

    def write(text="", *edits):
        (point,) = points_of(text)
        built = build_components(BOARD, variants=variants_to_link(point))
        elfs = {path.name: path.read_bytes() for path in built.iterdir()}
        for name, content in (elfs | Topology(point).files()).items():
            (tmp_path / name).write_bytes(content)
        description = tmp_path / "coresweep.system"
        for old, new in edits:
            assert old in description.read_text()
            description.write_text(description.read_text().replace(old, new, 1))
        return f'system.external = "{description}"\n'

    return write
