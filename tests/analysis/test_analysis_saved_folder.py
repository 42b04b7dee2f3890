"""Folders that were saved in format 1 must open in every later release."""

import shutil
from pathlib import Path

import pytest

from coresweep_analysis import write_report

SAVED = Path(__file__).with_name("format_1")


@pytest.mark.slow
def test_a_saved_folder_opens_whole(tmp_path):
    folder = shutil.copytree(SAVED, tmp_path / "saved")
    answer = " ".join(write_report(folder))
    assert "Simulated" in answer
    assert "Best: two_core: 800 Mb/s" in answer
    assert {"ranking.png", "components.pdf"} <= {path.name for path in folder.glob("figures/*")}
