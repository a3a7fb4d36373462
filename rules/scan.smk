# The scan is no job: which jobs there are depends on it. It checks the settings, hashes the images,
# reads the labels, and names every artifact by a digest of its code, settings and inputs.

from snakemake.exceptions import WorkflowError

from tagloom.errors import TagloomError
from tagloom.pipeline.launch import PLAN_VARIABLE, plan_for

try:
    PLAN = plan_for(workflow)
except TagloomError as error:
    raise WorkflowError(str(error)) from None


envvars:
    PLAN_VARIABLE,
