"""Fit one step on a split's training images."""

from tagloom.pipeline.fitting import fit
from tagloom.pipeline.job import run_job
from tagloom.pipeline.specs import FitSpec

run_job(FitSpec, fit)
