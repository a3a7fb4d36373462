"""Write one method's scores, metrics and model."""

from tagloom.pipeline.job import run_job
from tagloom.pipeline.specs import PublishSpec
from tagloom.report.publishing import publish

run_job(PublishSpec, publish)
