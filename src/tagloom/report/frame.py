"""What every run's report has: skipped files, time per stage, and a summary for the command line."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from tagloom.files import write_text
from tagloom.inputs.tables import write_csv
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.chain import OWN_STEPS, STAGES
from tagloom.pipeline.folders import finished_methods
from tagloom.pipeline.specs import ReportSpec
from tagloom.report.pages import write_page

TIMED = (*STAGES[:-1], OWN_STEPS)  # the report cannot say how long it took


def write_report(
    template: str, spec: ReportSpec, run: dict[str, Any], skipped: list[tuple[str, str]], **context: Any
) -> None:
    """Write skipped.csv, report.html and run.json."""
    run = {"methods": list(spec.methods), "skipped": len(skipped)} | run
    write_csv(Path("skipped.csv"), ["image", "reason"], skipped)
    earlier = [method for method in finished_methods(Path()) if method not in spec.methods]
    context |= {
        "date": datetime.now().strftime("%Y-%m-%d %H:%M"),
        "seconds": _seconds(spec),
        "earlier": earlier,
    }
    write_page(Path("report.html"), template, run=run, skipped=skipped, **context)
    write_text(Path("run.json"), json.dumps(run, indent=1, ensure_ascii=False))


def _seconds(spec: ReportSpec) -> dict[str, float]:
    """What each stage's jobs took when they last ran."""
    files = {stage: [path for path in spec.stages.get(stage, []) if path.exists()] for stage in TIMED}
    seconds = {stage: sum(Artifact(path).get("seconds") for path in files[stage]) for stage in TIMED}
    return {stage: total for stage, total in (seconds | {"scan": spec.scan_seconds}).items() if total}
