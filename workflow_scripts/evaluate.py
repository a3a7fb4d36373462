"""Measure one method on held-out images."""

from tagloom.pipeline.evaluation import evaluate
from tagloom.pipeline.job import run_job
from tagloom.pipeline.specs import EvaluateSpec

run_job(EvaluateSpec, evaluate)
