"""report.html: a page that needs only its own folder. See docs/reference/report.md.

page.py fills report.html.j2, and page_data.py gives the programs in scripts/ their numbers.
"""

from coresweep_analysis.report.page import write_explorers, write_page
from coresweep_analysis.report.templates import template

__all__ = ["template", "write_explorers", "write_page"]
