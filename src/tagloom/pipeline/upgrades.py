"""Saved steps of formats 2 and 3, put into today's terms so that they score and tag as they did."""

from typing import Any

import numpy as np

from tagloom.neural.checkpoints import SIGLIP


def upgrade_steps(tree: dict[str, Any]) -> None:
    """Change a saved model's settings and states in place."""
    count = len(tree["labels"])
    for name, node in tree["chain"].items():
        settings, state = node["settings"], tree["states"].get(name)
        if settings.get("backbone") == "accurate":
            settings["backbone"] = SIGLIP.repository
        if node["step"] == "kernel-ridge":
            state |= {
                "ridge_": settings["ridge"],
                "anchors_": state["points_"][:0],
                "smoothing_": 0.0,
                "plateaus_": np.ones(count),
                "unlabelled_": np.zeros(len(state["points_"]), bool),
                "own_pull_": np.zeros((0, count)),
            }
        elif node["step"] == "text":
            # A word with no example was also limited by its bare cosine.
            limit = np.where(state.pop("unseen_"), 0.05, -1e6)
            state["zeros_"] = np.stack([state.pop("mean_"), limit])
            state["spans_"] = np.stack([state.pop("spread_"), np.full(count, 0.012)])
            state["subjects_"], state["shares_"] = state["words_"], np.zeros(count)
        elif node["step"] == "calibrate":
            state["least_typical_"] *= 0.46  # typicality was counted in this unit
            state["rivals_"] = np.full(count, settings["task"] == "classification")
            state["propensities_"], state["parents_"] = np.ones(count), []
            state["doubts_"] = ["imprecise" if np.isinf(cut) else "" for cut in state["thresholds_"]]
