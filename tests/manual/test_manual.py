"""The manual says what the code does: its reference is current, and what it names exists."""

import re
import shutil
from typing import Annotated, Literal

import pytest
import typer.main
from pydantic import BaseModel, Field

import evaluation
from coresweep.cli.app import app
from coresweep.experiments.calibrate.plan import PlanFile
from coresweep.model.experiment import Experiment
from coresweep.model.study import Declaration
from coresweep.model.sweep import load_sweep
from coresweep.support.paths import ROOT
from coresweep.targets.lab.file import Lab
from manual import PAGES
from manual.keys import sections_of

DOCS, REFERENCE = ROOT / "docs", ROOT / "docs/reference"
TEXTS = {path: path.read_text() for path in [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]}
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", PAGES)
def test_a_reference_page_is_current(name):
    assert TEXTS[REFERENCE / name] == PAGES[name]().markdown(), "run `make manual`"


@pytest.mark.parametrize("name", PAGES)
def test_everything_has_a_description(name):
    for section in PAGES[name]().sections:
        assert section.about, section.title
        assert [row[0] for row in section.rows if not row[-1]] == []


def test_any_model_is_walked():
    class Step(BaseModel):
        at: float = Field(gt=0, description="when")

    class Inner(BaseModel):
        kind: Literal["a", "b"] | None = None
        sizes: list[Annotated[int, Field(ge=1, le=2000)]] = Field(default=[7], description="x")
        steps: list[Step] = []

    class Outer(BaseModel):
        things: dict[str, Inner] = Field(default={}, description="some")

    things, steps = sections_of(Outer)
    assert (things.title, steps.title) == ("`[things.NAME]`", "`[[things.NAME.steps]]`")
    assert things.rows == [
        ("`kind`", "text", "none", '`"a"`, `"b"`', ""),
        ("`sizes`", "list, each whole number", "`[7]`", "1 to 2,000", "x"),
    ]
    assert steps.rows == [("`at`", "number", "required", "above 0", "when")]


@pytest.mark.parametrize(
    ("model", "page"),
    [(Lab, "labs.md"), (Declaration, "studies.md"), (PlanFile, "calibration.md")],
)
def test_another_kind_of_file_has_each_key_on_its_page(model, page):
    schema = model.model_json_schema()
    tables = [schema, *(each for name, each in schema["$defs"].items() if name != "Network")]
    keys = {key for table in tables for key in table["properties"]} - set(Experiment.model_fields)
    assert keys - set(re.findall(r"\w+", TEXTS[REFERENCE / page])) == set()


def without_code(text):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", text)


def anchors(path):
    titles = re.findall(r"(?m)^#+ (.*)", without_code(path.read_text()))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", without_code(TEXTS[page])):
        file, _, anchor = link.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


@pytest.mark.parametrize("page", TEXTS, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        assert path.exists() and (not anchor or anchor in anchors(path)), (path, anchor)


def test_an_index_lists_every_page():
    listed = {path for page in TEXTS if page.name == "README.md" for path, _ in links(page)}
    assert TEXTS.keys() - listed == {ROOT / "README.md"}


def test_the_experiments_that_the_guide_has_you_save_are_valid(tmp_path):
    shutil.copytree(ROOT / "starter", tmp_path, dirs_exist_ok=True)
    guide = "".join(text for page, text in TEXTS.items() if page.parent.name == "guide")
    for name, text in re.findall(r"(?s)Save\sthis[^`]*`(\S+)`.*?```\w+\n(.*?)```", guide):
        (tmp_path / name).write_text(text)
    shutil.copy(tmp_path / "apps/inspect.c", tmp_path / "apps/peek.c")
    for name in ("heavy", "own", "real", "board"):
        assert load_sweep(tmp_path / f"{name}.toml").points


def test_a_measured_table_replaces_only_its_own_block(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "PAGES", tmp_path)
    page = "<!-- table: a -->\n{}<!-- end -->\ntext\n<!-- table: b -->\nkept\n<!-- end -->\n"
    (tmp_path / "x.md").write_text(page.format("old\n"))
    evaluation.write_table("a", [{"x": "a|b"}])
    evaluation.write_table("b", [{"x": 1}], trial=True)
    assert (tmp_path / "x.md").read_text() == page.format("| x |\n|---|\n| a\\|b |\n\n")


def test_commands_and_flags_that_are_shown_exist():
    typed = r"(?m)(?:^ *|`|bin/)coresweep (\w+)((?:\\\n|[^`\n#&])*)"
    lines = [
        (page.name, *found)
        for page, text in TEXTS.items()
        for found in re.findall(typed, text)
        if found[0] != "COMMAND"
        and (found[0] in COMMANDS or f"`coresweep {found[0]}" in text or "--" in found[1])
    ]
    assert len(lines) > 40
    for page, name, rest in lines:
        assert name in COMMANDS, page
        flags = {flag for each in COMMANDS[name].params for flag in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= flags, (page, name)


def test_keys_and_experiments_that_are_named_exist():
    keys = {
        f"{section.title.strip('`[]')}.{row[0].strip('`')}"
        for section in sections_of(Experiment)
        for row in section.rows
    }
    for page, text in TEXTS.items():
        named = re.findall(r'[`" ]((?:system|traffic|network|clients\.\w+)\.\w+)[`"= ]', text)
        named = {re.sub(r"^clients\.\w+", "clients.NAME", key) for key in named}
        assert named - keys == set(), page.name
        for path in re.findall(r"configs/[\w./*]+\.toml", text):
            assert "NAME" in path or list(ROOT.glob(path)), (page.name, path)
