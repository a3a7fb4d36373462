"""Write one method's scores, metrics and model."""

from tagloom.pipeline.job import run_job
from tagloom.pipeline.publishing import publish
from tagloom.pipeline.specs import PublishSpec

run_job(PublishSpec, publish)
