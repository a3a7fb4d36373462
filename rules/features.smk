# Describe each image, region or patch by numbers.


# A pretrained vision transformer gives a vector for the image and for each of its regions.
use rule step as backbone with:
    output:
        f"{CACHE}/features/backbone-{{key}}/{{part}}.npz",
    resources:
        **resources(planned),
        **gpu("backbone"),
    message:
        MESSAGE.replace(")", ", gpu={resources.gpu})") if gpu("backbone") else MESSAGE


# SIFT and colour descriptors on a grid of patches.
use rule step as color_patches with:
    output:
        f"{CACHE}/features/color_patches-{{key}}/{{part}}.npz",


# Colour, texture and edge features of the image or its regions.
use rule step as hand_made with:
    output:
        f"{CACHE}/features/hand_made-{{key}}/{{part}}.npz",


# The colour and texture histograms of JEC.
use rule step as histograms with:
    output:
        f"{CACHE}/features/histograms-{{key}}/{{part}}.npz",


# The geometry of eyes, nose and mouth.
use rule step as measure_faces with:
    output:
        f"{CACHE}/features/measure_faces-{{key}}/{{part}}.npz",


# Dense SIFT.
use rule step as sift with:
    output:
        f"{CACHE}/features/sift-{{key}}/{{part}}.npz",


# The user's own features, from a table.
use rule step as table with:
    output:
        f"{CACHE}/features/table-{{key}}/{{part}}.npz",
