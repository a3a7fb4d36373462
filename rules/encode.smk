# Fit codebooks, scales and fuzzy sets, and express the features by them.


# Constrained k-means clusters regions into blobs.
use rule step as blobs with:
    output:
        f"{CACHE}/encode/blobs-{{key}}/{{part}}.npz",


# A codebook of visual concepts, and the degree to which an image has each.
use rule step as concepts with:
    output:
        f"{CACHE}/encode/concepts-{{key}}/{{part}}.npz",


# Features become memberships in fuzzy sets.
use rule step as fuzzify with:
    output:
        f"{CACHE}/encode/fuzzify-{{key}}/{{part}}.npz",


# Centred unit vectors.
use rule step as normalise with:
    output:
        f"{CACHE}/encode/normalise-{{key}}/{{part}}.npz",


# Sparse or hard codes of patches, pooled in a grid.
use rule step as patch_codes with:
    output:
        f"{CACHE}/encode/patch_codes-{{key}}/{{part}}.npz",


# Region features get mean 0 and deviation 1.
use rule step as standardise with:
    output:
        f"{CACHE}/encode/standardise-{{key}}/{{part}}.npz",


# Topics of SIFT codes, as further named features.
use rule step as texture_topics with:
    output:
        f"{CACHE}/encode/texture_topics-{{key}}/{{part}}.npz",


# Codebooks of colour, shape and both.
use rule step as visual_words with:
    output:
        f"{CACHE}/encode/visual_words-{{key}}/{{part}}.npz",


# Histograms of visual words.
use rule step as word_histograms with:
    output:
        f"{CACHE}/encode/word_histograms-{{key}}/{{part}}.npz",
