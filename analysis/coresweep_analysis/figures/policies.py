"""The Tx policies side by side, with a line for each client."""

from coresweep.model.keys import POLICY
from coresweep_analysis.figures import clients
from coresweep_analysis.figures.sheet import Sheet
from coresweep_analysis.results import Results
from coresweep_analysis.views import View, views_by

columns = clients.columns


def views(results: Results) -> list[View]:
    return views_by(results, [POLICY]) if results.x_key and POLICY in results.axes else []


def draw(results: Results, view: View) -> Sheet:
    return clients.draw(results, view, "what each client gets under each Tx policy")
