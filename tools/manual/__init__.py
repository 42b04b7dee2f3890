"""The reference pages of the manual, made from the code by `make manual`."""

from manual.columns import columns_page
from manual.commands import commands_page
from manual.keys import keys_page

PAGES = {"keys.md": keys_page, "commands.md": commands_page, "columns.md": columns_page}
