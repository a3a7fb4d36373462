# Learn from the training images.


# The cross-media relevance model, a baseline.
use rule step as cmrm with:
    output:
        f"{CACHE}/learn/cmrm-{{key}}/{{part}}.npz",


# Shape words are weighted by colour, a baseline.
use rule step as color_attention with:
    output:
        f"{CACHE}/learn/color_attention-{{key}}/{{part}}.npz",


# Each class's discriminative colours split an image into levels, and DITC merges their histograms.
use rule step as color_levels with:
    output:
        f"{CACHE}/learn/color_levels-{{key}}/{{part}}.npz",


# Kernel ridge regression for all labels at once.
use rule step as kernel_ridge with:
    output:
        f"{CACHE}/learn/kernel_ridge-{{key}}/{{part}}.npz",


# Which regions carry each label, so that explanations can show where.
use rule step as locate with:
    output:
        f"{CACHE}/learn/locate-{{key}}/{{part}}.npz",


# Mining fuzzy association rules.
use rule step as mine_rules with:
    output:
        f"{CACHE}/learn/mine_rules-{{key}}/{{part}}.npz",


# PLSA over visual words and labels, a baseline.
use rule step as plsa_words with:
    output:
        f"{CACHE}/learn/plsa_words-{{key}}/{{part}}.npz",


# A spatial pyramid of words, PLSA topics or principal components.
use rule step as pyramid with:
    output:
        f"{CACHE}/learn/pyramid-{{key}}/{{part}}.npz",


# A table of words and blobs, refined by manifold ranking.
use rule step as rank_blobs with:
    output:
        f"{CACHE}/learn/rank_blobs-{{key}}/{{part}}.npz",


# Principal components, or histograms of pattern sets.
use rule step as reduce with:
    output:
        f"{CACHE}/learn/reduce-{{key}}/{{part}}.npz",


# How well each label's name fits the image, by the backbone's text tower.
use rule step as text with:
    output:
        f"{CACHE}/learn/text-{{key}}/{{part}}.npz",


# Labels are transferred from nearest neighbours, as in JEC.
use rule step as transfer_labels with:
    output:
        f"{CACHE}/learn/transfer_labels-{{key}}/{{part}}.npz",


# The translation model, a baseline.
use rule step as translation with:
    output:
        f"{CACHE}/learn/translation-{{key}}/{{part}}.npz",
