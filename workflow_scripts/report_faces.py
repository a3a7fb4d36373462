"""Write the report of a faces run, and the list of skipped files."""

from tagloom.pipeline.job import run_job
from tagloom.pipeline.specs import ReportSpec
from tagloom.report.faces import report

run_job(ReportSpec, report)
