"""A reference page: sections, each with a table whose last column is a meaning."""

import re
import textwrap
from dataclasses import dataclass

from evaluation import markdown

WIDTH = 100
# A description links to a page by its name. These are in docs/design/, and the rest beside ours.
DESIGN = re.compile(r"(?<=\]\()(?=(components|probes|simulator|statistics|windows)\.md)")


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    rows: list[tuple[str, ...]]
    example: str = ""


@dataclass(frozen=True)
class Page:
    title: str
    about: str
    source: str  # where its words are to be changed
    headings: tuple[str, ...]
    sections: list[Section]

    def markdown(self) -> str:
        blocks = [
            f"<!-- Made by `make manual`. Edit {self.source}. -->",
            f"# {self.title}",
            _paragraph(self.about),
        ]
        for section in self.sections:
            blocks += [f"## {section.title}", _paragraph(section.about)]
            blocks.append(textwrap.indent(section.example, "    "))
            if section.rows:
                rows = ([" ".join(cell.split()) for cell in row] for row in section.rows)
                blocks.append(markdown([dict(zip(self.headings, r, strict=True)) for r in rows]))
        return DESIGN.sub("../design/", "\n\n".join(filter(None, blocks)) + "\n")


def _paragraph(text: str) -> str:
    sentence = text and text.removesuffix(".") + "."
    return textwrap.fill(sentence, WIDTH, break_long_words=False, break_on_hyphens=False)
