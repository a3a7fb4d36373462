"""Fitting a folder's first method on all that has been said so far, by the jobs that a run would do.

It takes no lock and writes only to a scratch folder, so a run can go on beside it.
"""

from pathlib import Path
from pkgutil import resolve_name

from joblib import parallel_config
from threadpoolctl import threadpool_limits

from tagloom.app.fitted import Fitted, Relearned
from tagloom.config.recipes import chain_of
from tagloom.config.saved import saved_config
from tagloom.dataset.as_found import as_found
from tagloom.dataset.gathering import gather
from tagloom.dataset.splits import Splits
from tagloom.files import changing_nothing
from tagloom.pipeline.artifacts import save
from tagloom.pipeline.folders import CACHE
from tagloom.planning.jobs import Plan
from tagloom.planning.plan_steps import StepPlanner
from tagloom.report.trust import verdicts_of
from tagloom.search.building import build_index
from tagloom.search.index import FILE

FEWEST_READ = 30


def relearn(out: Path, scratch: Path, cores: int) -> Relearned:
    """Learn from and score the images that have been read."""
    with parallel_config("threading", n_jobs=cores), threadpool_limits(cores):
        with changing_nothing():
            config = saved_config(out)
            config = as_found(config, collection := gather(config))
            cache, method = out / (config.cache or CACHE), config.methods[0]
            plan, chain = (
                Plan(out=out, cache=cache, scratch=scratch, cores=1, prefix=None),
                chain_of(config, method),
            )
            steps = StepPlanner(plan, collection.files, method, chain, Splits(collection, config).final)
            ids, features = collection.manifest.ids, steps.image_folders
            read = set(ids.values()).intersection(*map(plan.shard_of, features))
            if unread := len(collection.files) - len(read):
                if len(read) < min(FEWEST_READ, unread):
                    return Relearned(None, unread, features)
                collection = collection.of(path for path, image in ids.items() if image in read)
                steps = StepPlanner(plan, collection.files, method, chain, Splits(collection, config).final)
            sources, saved = steps.results(list(collection.files)), plan.keep(collection.tree(), "collection")

        for path, tree in plan.kept.items():
            save(path, tree)
        for output, job in plan.jobs.items():  # each is listed after those that it reads
            if Path(output).is_relative_to(scratch):
                save(Path(output), resolve_name(job.work)(job.spec))
        save(scratch / FILE, build_index(sources, collection))
        return Relearned(
            Fitted(method, sources, saved, scratch, verdicts_of(sources, collection)), unread, features
        )
