"""The text tower's part in a score."""

from tagloom.pipeline.flow import Flow
from tagloom.views.base import Evidence, Reason, View


class TextView(View):
    """Speaks up when the label's name fits the image unusually well, or when nothing else can."""

    def evidence(self, flow: Flow, row: int, label: int) -> Evidence:
        fit = float(flow[self.name][row, label])
        if fit < 1:
            return Evidence([])
        text = f"the word “{self.model.labels[label]}” fits it {fit:.1f} deviations better than usual"
        return Evidence([Reason(text, fit)])
