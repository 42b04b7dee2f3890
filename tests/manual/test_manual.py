"""The manual says what the code does: its reference is current, and what it names exists."""

import re
from typing import Annotated, Literal

import pytest
import typer.main
from pydantic import BaseModel, Field

from coresweep.cli.app import app
from coresweep.experiments.calibrate.plan import PlanFile
from coresweep.model.experiment import Experiment
from coresweep.model.study import Declaration
from coresweep.support.paths import ROOT
from coresweep.targets.lab.file import Lab
from manual.keys import sections_of
from manual.pages import PAGES

DOCS = ROOT / "docs"
TEXTS = {path: path.read_text() for path in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]}
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", PAGES)
def test_a_reference_page_is_current(name):
    assert TEXTS[DOCS / name] == PAGES[name]().markdown(), "run `make manual`"


@pytest.mark.parametrize("name", PAGES)
def test_everything_has_a_description(name):
    assert PAGES[name]().undescribed() == []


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
    [(Lab, "boards.md"), (Declaration, "thesis.md"), (PlanFile, "calibration.md")],
)
def test_another_kind_of_file_has_each_key_on_its_page(model, page):
    schema = model.model_json_schema()
    tables = [schema, *(each for name, each in schema["$defs"].items() if name != "Network")]
    keys = {key for table in tables for key in table["properties"]} - set(Experiment.model_fields)
    assert keys - set(re.findall(r"\w+", TEXTS[DOCS / page])) == set()


def without_code(text):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", text)


def anchors(path):
    titles = re.findall(r"(?m)^#+ (.*)", without_code(path.read_text()))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    broken = []
    for page, text in TEXTS.items():
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", without_code(text)):
            file, _, anchor = link.partition("#")
            path = page.parent / file if file else page
            if not path.exists() or (anchor and anchor not in anchors(path)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    unlisted = [
        p.name for p in DOCS.glob("*.md") if f"(docs/{p.name})" not in TEXTS[ROOT / "README.md"]
    ]
    assert unlisted == []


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
