"""From a method's recipe in the config to a checked chain of steps."""

from annotationlib import Format
from inspect import signature
from pathlib import Path
from typing import Any

from tagloom.config.loading import merge, validated
from tagloom.config.schema import Config
from tagloom.digests import code_digest, digest
from tagloom.errors import TagloomError, suggest
from tagloom.inputs.own_tables import is_table
from tagloom.pipeline.chain import FINAL, IMAGE, MODEL, Chain, Node, source
from tagloom.steps import STEPS, step_class
from tagloom.steps.base import FittedStep, ImageStep, Step

# A step that has a setting of one of these names takes the run's value, unless it is given its own.
SHARED_SETTINGS = ("backbone", "int8", "tokens", "device", "batch", "seed", "task", "words", "precision")


def recipe_of(config: Config, method: str, via: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return a method's steps, with those of the method that it is `like`. One that is removed is None."""
    if method not in config.recipes:
        raise TagloomError(f"There is no method {method!r}. {suggest(method, config.recipes)}")
    if method in via:
        raise TagloomError(f"The method {method!r} is like itself.")
    recipe = dict(config.recipes[method])
    if like := recipe.pop("like", None):
        recipe = merge(recipe_of(config, str(like), (*via, method)), recipe)
    return recipe


def concept_steps(config: Config, method: str) -> list[str]:
    """Name a method's steps that take the user's corrections."""
    entries = recipe_of(config, method).items()
    return [name for name, entry in entries if isinstance(entry, dict) and entry.get("step") == "concepts"]


def chain_of(config: Config, method: str) -> Chain:
    """Check a recipe, and order the steps that its last one depends on."""
    recipe = recipe_of(config, method)
    removed = {name for name, entry in recipe.items() if entry is None}
    recipe = {name: entry for name, entry in recipe.items() if name not in removed}
    if table := next(filter(is_table, config.folders), None):
        recipe = {name: _on_table(entry, table) for name, entry in recipe.items()}
    steps = {name: _step(config, recipe, method, name) for name in recipe}
    chain: Chain = {}

    def reads_of(name: str) -> list[str]:
        return steps[name].completed(_listed(recipe[name].get("reads")))

    def is_there(read: str) -> bool:
        return source(read) in chain and read.partition(".")[2] in ("", *steps[source(read)].output_names())

    def add(name: str, via: tuple[str, ...]) -> None:
        if name in via:
            raise TagloomError(f"{method}.{name} reads its own result.")
        step, reads = steps[name], reads_of(name)
        for before in map(source, reads):
            if before not in (*steps, *removed, IMAGE):
                raise TagloomError(f"{method}.{name} reads {before!r}. {suggest(before, steps)}")
            if before in steps and before not in chain and steps[before].needed():
                add(before, (*via, name))
        reads = [read for read in reads if source(read) in (*chain, IMAGE)]
        _check_reads(f"{method}.{name}", step, reads, chain)
        chain[name] = _node(
            str(recipe[name]["step"]), step, reads, chain, name == FINAL, config.evaluation.bursts
        )

    if FINAL not in steps:
        raise TagloomError(f"The method {method!r} needs a last step named {FINAL!r}.")
    add(FINAL, ())
    for name, step in steps.items():
        if getattr(step, "only_explains", False) and all(map(is_there, reads_of(name))):
            add(name, ())
    chain[FINAL] = chain.pop(FINAL)
    return chain


def _on_table(entry: Any, table: Path) -> Any:
    """Return a recipe's entry as it is when a table is given in the place of images."""
    if not (isinstance(entry, dict) and "step" in entry):
        return entry
    kind = step_class(str(entry["step"]))
    if kind.for_table:
        return {"step": kind.for_table, "reads": _listed(entry.get("reads"))[:1]}
    return entry | kind.from_table(table, entry)


def _listed(reads: Any) -> list[str]:
    return [reads] if isinstance(reads, str) else list(map(str, reads or []))


def _step(config: Config, recipe: dict[str, Any], method: str, name: str) -> Step:
    entry = recipe[name]
    if not isinstance(entry, dict) or "step" not in entry:
        others = [other for other in recipe if other != name]
        if isinstance(entry, dict):
            raise TagloomError(f"{method} has no step {name!r}. {suggest(name, others)}")
        raise TagloomError(
            f"There is no setting '{method}.{name}'. Settings belong to a step, as in "
            f"{method}.STEP.SETTING, where STEP is one of: {', '.join(others)}."
        )
    kind = step_class(str(entry["step"]))
    shared = {key: getattr(config, key) for key in SHARED_SETTINGS if key in kind.model_fields}
    if shared.get("backbone") == "auto":  # until the scan has found which labels have examples
        shared["backbone"] = "fast"
    own = {key: value for key, value in entry.items() if key not in ("step", "reads")}
    return validated(kind, shared | own, f"{method}.{name}")


def _check_reads(where: str, step: Step, reads: list[str], chain: Chain) -> None:
    for name, _, output in (read.partition(".") for read in reads if "." in read):
        node = chain.get(name)
        known = [*node.instance.output_names(), *([MODEL] if node.kind == "fitted" else [])] if node else []
        # A step from another package need not say what it gives.
        declared = (
            not node or node.step in STEPS or "output_names" in vars(type(node.instance)) or output == MODEL
        )
        if declared and output not in known:
            raise TagloomError(f"{where} reads {name}.{output}, which is no output. {suggest(output, known)}")
    if isinstance(step, ImageStep):
        if fitted := [r for r in reads if source(r) in chain and chain[source(r)].kind != "image"]:
            raise TagloomError(f"{where} works on each image alone, and cannot read {fitted[0]!r}.")
        calls: list[tuple[Any, list[str]]] = [(step.extract, reads)]
    elif IMAGE in reads or not reads:
        raise TagloomError(f"{where} is fitted, and must read features from another step.")
    else:
        assert isinstance(step, FittedStep)
        applied = [read for read in reads if not read.endswith(f".{MODEL}")]
        calls = [(step.fit, [MODEL, "labels", *reads]), (step.apply, [MODEL, *applied])]
    for method, arguments in calls:
        try:
            signature(method, annotation_format=Format.STRING).bind(*arguments)
        except TypeError as error:
            raise TagloomError(f"{where} cannot read {reads}: {error}.") from None


def _node(step_name: str, step: Step, reads: list[str], chain: Chain, last: bool, bursts: bool) -> Node:
    engine = ("fitting", "fit") if isinstance(step, FittedStep) else ("batch", "Batch")
    own = code_digest(type(step).__module__, type(step).__name__)
    code = digest(own, code_digest(f"tagloom.pipeline.{engine[0]}", engine[1]))
    common: dict[str, Any] = {
        "step": step_name,
        "settings": step.model_dump(mode="json"),
        "reads": reads,
        "made_with": step.provenance(),
    }
    if not isinstance(step, FittedStep):
        return Node(**common, code=code, kind="image", stored=True, cross_fitted=False)
    after_folds = any(chain[source(read)].cross_fitted for read in reads)
    needs_folds = step.supervised and (bursts or not getattr(step, "leaves_one_out", False))
    cross_fitted = not (last or step.only_explains) and (after_folds or needs_folds)
    return Node(
        **common,
        code=code,
        kind="fitted",
        stored=last or (step.costly and not cross_fitted),
        cross_fitted=cross_fitted,
    )
