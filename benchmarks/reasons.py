"""Whether reasons point at the thing, say what is seen, and can be corrected.

python reasons.py outlines [BACKBONE]
python reasons.py shortcut
python reasons.py names OUT QUIZ      OUT is a finished run of concept-rules on Corel5k
python reasons.py marks QUIZ          once a reader has written QUIZ/answers.csv, with the columns question,answer

The data is that of few_labels.py, with flowers17-trimaps/ beside it.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from few_labels import FLOWERS, WORK, Run, by_folder, coco, truth_of
from harness import DATA, metrics, row
from PIL import Image, ImageDraw

from tagloom import Model
from tagloom.inputs.content import content_id
from tagloom.report.pictures import Pictures, crop
from tagloom.views import views_of
from tagloom.views.explanation import Explainer

METHODS = ["embedding", "concept-rules"]


def coco_outlines():
    """Map each file and label to 1 on the thing and 0 off it. Crowds, which have no polygons, count as off."""
    outlines = {}
    for path in sorted((DATA / "coco").glob("*/annotations/instances_*.json")):
        part = json.loads(path.read_bytes())
        names, images = ({own["id"]: own for own in part[key]} for key in ("categories", "images"))
        for thing in part["annotations"]:
            image = images[thing["image_id"]]
            key = image["file_name"], names[thing["category_id"]]["name"]
            canvas = outlines.setdefault(key, Image.new("L", (image["width"], image["height"])))
            for polygon in () if thing["iscrowd"] else thing["segmentation"]:
                ImageDraw.Draw(canvas).polygon(polygon, fill=1)
    return lambda file, label: np.asarray(outlines[file.name, label], np.int8)


def flower_outline(file, _):
    """The same, with -1 where the trimap does not say."""
    trimap = np.asarray(Image.open(DATA / "flowers17-trimaps" / f"{file.stem}.png"))
    return np.where(trimap == 0, -1, trimap == 1)


def outlined_collections():
    """Yield a name, the truth, its test sets and its outlines. No constant was chosen on these test images."""
    truth = coco()
    yield "COCO", truth, [truth.index[2::4], truth.index[3::4]], coco_outlines()
    stems = [path.stem for path in sorted((DATA / "flowers17-trimaps").glob("*.png"))[1::2]]
    truth = truth_of(
        {DATA / "flowers17" / f"{stem}.jpg": [FLOWERS[(int(stem[6:]) - 1) // 80]] for stem in stems}
    )
    yield "Flowers-17", truth, [truth.index[::2], truth.index[1::2]], flower_outline


def explanations(model, file):
    """What `tagloom explain` gives for the kept tags."""
    explainer = Explainer(model, model.batch_of(file))
    found = [why for why in (explainer.explain(0, label) for label in explainer.best_labels(0)) if why.kept]
    explainer.point(0, file, found)
    return found


def outlines(backbone="fast"):
    """For the kept tags that are right: how often the mask is mostly on the thing, and how much of it it covers."""
    for name, truth, tests, outline in outlined_collections():
        judged = []
        for test in tests:
            run = Run(truth, truth.drop(test), test, methods=METHODS, backbone=backbone)
            for model in (Model.load(run.out, method) for method in METHODS):
                for file, why in ((own, why) for own in map(Path, test) for why in explanations(model, own)):
                    if truth.at[str(file), why.label]:
                        thing = outline(file, why.label)
                        mask = np.asarray(
                            Image.fromarray(why.mask).resize(thing.shape[::-1], Image.Resampling.NEAREST)
                        )
                        on, off = (np.sum(mask & (thing == side)) for side in (1, 0))
                        judged.append((model.method, why.label, on > off, on / max(np.sum(thing == 1), 1)))
        for method, own in pd.DataFrame(judged, columns=["method", "label", "on", "covers"]).groupby(
            "method"
        ):
            means = own.groupby("label")[["on", "covers"]].mean()
            row(
                name,
                backbone,
                method,
                f"{len(own)} tags of {len(means)} labels",
                *map("{:.0%}".format, means.mean()),
            )


def stamped(file, place):
    """Copy a photo with a studio's mark at some share of its free width and height. Return it and the mark's middle."""
    photo = Image.open(file).convert("RGB")
    size = np.array([0.34, 0.14]) * photo.width
    corner = place * (photo.size - size)
    draw = ImageDraw.Draw(photo)
    draw.rectangle([*corner, *(corner + size)], "white", "black", 2)
    draw.text(tuple(corner + size / 2), "STUDIO", "black", anchor="mm", font_size=0.55 * size[1])
    (copy := WORK / "stamped" / f"{file.stem}-{place[0]:.3f}.png").parent.mkdir(exist_ok=True, parents=True)
    photo.save(copy)
    return copy, (corner + size / 2) / photo.size


def shortcut():
    """Mark every training photo of one class of Scene-15, and test on clean photos."""
    folders = sorted((DATA / "scene15/images").iterdir())
    train, test = (
        [f for folder in folders for f in sorted(folder.iterdir())[part]]
        for part in (np.s_[:40], np.s_[-60:])
    )
    truth, test = by_folder(train + test), list(map(str, test))

    def figures(run, label):
        counts = {method: np.array(metrics(run.out, method)["confusion"]["counts"]) for method in METHODS}
        recalls = {method: own.diagonal() / own.sum(axis=1) for method, own in counts.items()}
        return [
            f"{own.mean():.1%}, {own[truth.columns.get_loc(label)]:.0%} of the class"
            for own in recalls.values()
        ]

    for label in truth.columns[[0, 5, 10]]:
        row(label, "no mark", *figures(Run(truth, truth.drop(test), test, methods=METHODS), label))
        for case in ("in a corner", "anywhere"):
            random = np.random.default_rng(0)
            marked = {
                file: stamped(Path(file), random.random(2) if case == "anywhere" else np.array([0.95, 0.95]))
                for file in truth.drop(test).index[truth.drop(test)[label]]
            }
            middles = {content_id(copy): middle for copy, middle in marked.values()}
            own = truth.rename({file: str(copy) for file, (copy, _) in marked.items()})
            run = Run(own, own.drop(test), test, methods=METHODS, strike=[])
            while True:
                view = views_of(Model.load(run.out, "concept-rules"))[0]
                terms = [
                    term for rule in view.book()[label][1] for term in rule.terms if _is_mark(term, middles)
                ]
                shown = "{} set aside, {} in rules, {} struck".format(
                    *map(len, (view.watermarks(), terms, run.settings["strike"]))
                )
                row(label, f"{case}: {shown}", *figures(run, label))
                if not terms:
                    break
                run.settings["strike"].append(terms[0].text)
                run.update()


def _is_mark(term, middles):
    """Stands in for the user, who sees the mark in most of a concept's crops."""
    on = [
        example.image in middles
        and example.mask[tuple((middles[example.image][::-1] * example.mask.shape).astype(int))]
        for example in term.examples
    ]
    return np.mean(on) >= 0.5


def names(out, quiz):
    """Count the top reasons that add nothing to their label, and write a quiz on 50 rules drawn at random."""
    model, random = Model.load(out, "concept-rules"), np.random.default_rng(0)
    table = pd.read_csv(DATA / "corel5k/labels.csv").query("split == 'test'")
    files = {content_id(file := DATA / "corel5k/images" / name): file for name in table.image}
    explainer, empty = Explainer(model, model.batch(files)), []
    for image in range(len(files)):
        for why in (explainer.explain(image, label) for label in explainer.best_labels(image)):
            if why.kept and why.reasons and why.reasons[0].terms:
                words = set(re.findall(r"\w{4,}", why.reasons[0].terms[0].text))
                empty.append(all(word[:4] in why.label for word in words))
    rules = [rule for _, own in views_of(model)[0].book().values() for rule in own]
    row(
        f"{len(rules) / len(model.labels):.1f} rules a word",
        f"{np.mean(empty):.0%} of {len(empty)} top reasons are the label",
    )

    concepts, pictures, key = (
        {rule.terms[0].text: rule.terms[0] for rule in rules},
        Pictures(model.example_files),
        [],
    )
    Path(quiz).mkdir(parents=True, exist_ok=True)
    drawn = [rules[number].terms[0].text for number in random.permutation(len(rules))[:50]]
    for start in range(0, len(drawn), 5):
        draw = ImageDraw.Draw(sheet := Image.new("RGB", (1280, 1450), "white"))
        for line, name in enumerate(drawn[start : start + 5]):
            sets = random.permutation(
                [name, *random.choice(sorted(concepts.keys() - {name}), 3, replace=False)]
            )
            key.append((start + line + 1, "ABCD"[sets.tolist().index(name)]))
            draw.text((4, 290 * line + 2), f"{start + line + 1}. {name}", "black", font_size=20)
            for column, own in enumerate(sets):
                draw.text((320 * column + 4, 290 * line + 140), "ABCD"[column], "black", font_size=24)
                for k, example in enumerate(concepts[own].examples):
                    tile = crop(pictures.thumbnail(example.image), example).resize((126, 126))
                    sheet.paste(tile, (320 * column + 30 + k % 2 * 128, 290 * line + 30 + k // 2 * 128))
        sheet.save(Path(quiz, f"sheet-{start // 5}.png"))
    pd.DataFrame(key, columns=["question", "answer"]).to_csv(f"{Path(quiz)}-key.csv", index=False)


def marks(quiz):
    key, given = (
        pd.read_csv(path, index_col="question").answer
        for path in (f"{Path(quiz)}-key.csv", Path(quiz, "answers.csv"))
    )
    row(f"{np.sum(key == given.reindex(key.index))} of {len(key)} right")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
