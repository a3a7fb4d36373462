"""The steps that recipes can name. A step from another package is named `module:Class`."""

from importlib import import_module

from tagloom.errors import TagloomError, suggest
from tagloom.steps.base import Step

# Each has a module of its own, so that an edit reruns only that step and a job imports only its own.
STEPS = {
    "backbone": "backbone:Backbone",
    "blobs": "blobs:Blobs",
    "calibrate": "calibrate:Calibrate",
    "cmrm": "cmrm:Cmrm",
    "color-attention": "colour_attention:ColourAttention",
    "color-levels": "colour_levels:Levels",
    "color-patches": "colour_patches:ColourPatches",
    "concepts": "concepts:Concepts",
    "cut-regions": "cut_regions:CutRegions",
    "fuzzify": "fuzzify:Fuzzify",
    "granules": "granules:Granules",
    "grow-regions": "grow_regions:GrowRegions",
    "hand-made": "hand_made:HandMade",
    "histograms": "histograms:Histograms",
    "kernel-ridge": "kernel_ridge:KernelRidge",
    "landmark-table": "landmark_table:LandmarkTable",
    "landmarks": "landmarks:Landmarks",
    "locate": "locate:Locate",
    "measure-faces": "measure_faces:MeasureFaces",
    "mine-rules": "mine_rules:MineRules",
    "normalise": "normalise:Normalise",
    "patch-codes": "patch_codes:PatchCodes",
    "plsa-words": "plsa_words:PlsaWords",
    "prune-rules": "prune_rules:PruneRules",
    "pyramid": "pyramid:Pyramid",
    "rank-blobs": "rank_blobs:RankBlobs",
    "reduce": "reduce:Reduce",
    "sift": "sift:Sift",
    "standardise": "standardise:Standardise",
    "svm": "svm:Svm",
    "table": "table:Table",
    "text": "text_scores:TextScores",
    "texture-topics": "texture_topics:TextureTopics",
    "transfer-labels": "neighbour_transfer:TransferLabels",
    "translation": "translation:Translate",
    "visual-words": "visual_words:VisualWords",
    "word-histograms": "word_histograms:WordHistograms",
}


def step_class(name: str) -> type[Step]:
    """Import a step."""
    if name not in STEPS and ":" not in name:
        raise TagloomError(f"There is no step {name!r}. {suggest(name, STEPS)}")
    module, _, attribute = (f"{__name__}.{STEPS[name]}" if name in STEPS else name).partition(":")
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise TagloomError(
            f"The step {name!r} cannot be imported: {error}. Is its folder on PYTHONPATH?"
        ) from error
    if not (isinstance(found, type) and issubclass(found, Step)):
        raise TagloomError(f"{name!r} is not a step: derive it from ImageStep or FittedStep.")
    return found
