# The scan runs while this file is read, because its result decides which jobs there are. It checks the settings,
# identifies the images, reads the labels, and names every artifact by a digest of its code, settings and inputs.

from snakemake.exceptions import WorkflowError

from tagloom.errors import TagloomError
from tagloom.startup import collect_seldom

collect_seldom()

from tagloom.cli.snakefile import PLAN_VARIABLE, plan_for

VARIABLE = PLAN_VARIABLE if MODULE_CONFIG is None else f"{PLAN_VARIABLE}_{__name__}"
try:
    PLAN = plan_for(workflow, MODULE_CONFIG, VARIABLE)
except TagloomError as error:
    raise WorkflowError(str(error)) from None

if PLAN.prefix is None and PLAN.out.is_dir():

    workdir: PLAN.out


envvars:
    VARIABLE,
