"""Write a faces method's measurements, descriptions and metrics."""

from tagloom.pipeline.job import run_job
from tagloom.pipeline.specs import DescribeSpec
from tagloom.report.face_files import describe

run_job(DescribeSpec, describe)
