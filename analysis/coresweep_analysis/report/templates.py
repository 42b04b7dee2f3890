"""The Jinja templates of this report and of a study's."""

from importlib.resources import files

import jinja2

from coresweep_analysis import wording


def _script(name: str) -> str:
    """Not `include`, which would take a script's braces for its own."""
    return files("coresweep_analysis").joinpath(f"report/scripts/{name}.js").read_text("utf-8")


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("coresweep_analysis", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters |= {
    "amount": wording.amount,
    "settings": wording.settings_text,
    "bottleneck": wording.bottleneck_text,
    "script": _script,
}
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def template(name: str) -> jinja2.Template:
    return _ENVIRONMENT.get_template(name)
