"""Write the report, the new tags and the list of skipped files."""

from tagloom.pipeline.job import run_job
from tagloom.pipeline.specs import ReportSpec
from tagloom.report.tagging import report

run_job(ReportSpec, report)
