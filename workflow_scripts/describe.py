"""Write a faces method's measurements, descriptions and metrics."""

from tagloom.faces.publishing import describe
from tagloom.pipeline.job import run_job
from tagloom.pipeline.specs import DescribeSpec

run_job(DescribeSpec, describe)
