"""The text tower's part in a score."""

from tagloom.pipeline.batch import Batch
from tagloom.views.base import Evidence, Reason, View


class TextView(View):
    """Speaks up when the label's name fits the image unusually well."""

    def evidence(self, batch: Batch, row: int, label: int) -> Evidence:
        fit = float(batch[self.name][row, label])
        if fit < 0.5:
            return Evidence([])
        how = "very well" if fit > 0.8 else "better than most photos"
        return Evidence([Reason(f"it fits the word “{self.model.labels[label]}” {how}", fit)])
