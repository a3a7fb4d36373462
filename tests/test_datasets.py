"""Each format says the same as a plain label file."""

import json
import re

import pandas as pd
import pytest
import yaml
from helpers import assert_same_results, read_rows, tagloom
from PIL import Image

from tagloom import TagloomError
from tagloom.inputs.datasets import read_labels
from tagloom.inputs.label_sources import from_folders, from_table
from tagloom.inputs.scan import scan

NAMES = ["héron", "sky, blue", "no", "7"]
TRUTH = {
    "train": {"a.jpg": ["héron", "7"], "b c.v2.jpg": ["sky, blue"], "empty.jpg": []},
    "val": {"a.jpg": ["no"], "d.png": ["héron", "no"]},
}
ROWS = [(split, name, labels) for split, own in TRUTH.items() for name, labels in own.items()]
SAVED = {"utf-8": "\n", "utf-8-sig": "\r\n", "utf-16": "\r\n", "cp1252": "\r\n"}


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def coco_of(images, names=NAMES):
    things = [(number, label) for number, labels in enumerate(images.values()) for label in labels * 2]
    return dumps(
        {
            "images": [{"id": number, "file_name": name} for number, name in enumerate(images)],
            "annotations": [
                {"image_id": n, "category_id": 3 * names.index(k), "bbox": [0] * 4} for n, k in things
            ],
            "categories": [{"id": 3 * n, "name": k, "supercategory": k[0]} for n, k in enumerate(names)],
        }
    )


def voc_of(name, labels):
    things = "".join(f"<object><name>{k}</name><part><name>head</name></part></object>" for k in labels)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<annotation><filename>{name}</filename>{things}</annotation>'


def boxes(labels):
    return "".join(f"{NAMES.index(label)} 0.5 0.5 0.1 0.1\n" for label in labels)


def stem(name):
    return name.rpartition(".")[0]


# Each gives the place of an image, the files, and what may be given as --labels.
def coco():
    files = {f"annotations/instances_{split}2017.json": coco_of(own) for split, own in TRUTH.items()}
    files["annotations/captions_val2017.json"] = dumps({"images": [], "annotations": []})
    return "{split}2017/{name}", files, [".", "annotations"]


def roboflow_coco():
    return "{split}/{name}", {f"{k}/_annotations.coco.json": coco_of(own) for k, own in TRUTH.items()}, ["."]


def voc():
    files = {f"Annotations/{split}{stem(name)}.xml": voc_of("traina.jpg", own) for split, name, own in ROWS}
    files |= {
        f"ImageSets/Main/{k}.txt": "".join(f"{k}{stem(name)}\n" for name in own) for k, own in TRUTH.items()
    }
    files["ImageSets/Main/trainval.txt"] = files["ImageSets/Main/train.txt"] + files["ImageSets/Main/val.txt"]
    return "JPEGImages/{split}{name}", files, [".", "Annotations"]


def voc_beside_images():
    return (
        "{split}/{name}",
        {f"{split}/{stem(name)}.xml": voc_of(name, own) for split, name, own in ROWS},
        ["."],
    )


def yolo():
    about = "path: /elsewhere\ntrain: images/train\nval: [images/val]\ntest:\nnames:\n"
    files = {f"labels/{split}/{stem(name)}.txt": boxes(own) for split, name, own in ROWS}
    files["data.yaml"] = about + "".join(f"  {number}: {name}\n" for number, name in enumerate(NAMES))
    return "images/{split}/{name}", files, [".", "data.yaml", "labels"]


def roboflow_yolo():
    files = {f"{split}/labels/{stem(name)}.txt": boxes(own) for split, name, own in ROWS}
    files["data.yaml"] = yaml.safe_dump({"train": "../train/images", "val": "../val/images", "names": NAMES})
    return "{split}/images/{name}", files | {"README.roboflow.txt": "Some words"}, ["."]


def darknet():
    files = {f"obj/{split}{stem(name)}.txt": boxes(own) for split, name, own in ROWS}
    files |= {f"{k}.txt": "".join(f"data/obj/{k}{name}\n" for name in own) for k, own in TRUTH.items()}
    return "obj/{split}{name}", files | {"obj.names": "\n".join(NAMES)}, [".", "obj.names"]


def hugging_face():
    lines = (
        dumps({"file_name": k, "objects": {"bbox": [], "categories": v}}) for k, v in TRUTH["train"].items()
    )
    table = pd.DataFrame({"file_name": list(TRUTH["val"]), "categories": list(TRUTH["val"].values())})
    files = {"train/metadata.jsonl": "\n".join(lines), "val/metadata.csv": table.to_csv(index=False)}
    return "{split}/{name}", files, ["."]


def label_studio():
    def task(split, name, labels):
        results = [{"from_name": "box", "value": {"x": 1, "rectanglelabels": labels[:1]}}]
        results.append({"from_name": "what", "value": {"choices": labels[1:]}})
        wrong = {"result": [{"from_name": "what", "value": {"choices": ["wrong"]}}]}
        data = {"image": f"/data/upload/3/0a1b2c3d-{split}{name.replace(' ', '_')}", "split": side(split)}
        annotations = [{"result": results}, wrong | {"was_cancelled": True}]
        return {"data": data, "annotations": annotations, "predictions": [wrong]}

    return "{split}{name}", {"export.json": dumps([task(*row) for row in ROWS])}, ["export.json", "."]


def flat_label_studio():
    def record(split, name, labels):
        address = f"/data/local-files/?d=shoot/{split}/{name.replace(' ', '%20')}"
        said = {"choice": {"choices": labels} if labels[1:] else labels[0]} if labels else {}
        return {"annotation_id": 1, "annotator": 1, "id": 5, "image": address, "split": side(split)} | said

    records = [record(*row) for row in ROWS]
    table = pd.DataFrame(records).map(lambda cell: dumps(cell) if isinstance(cell, dict) else cell)
    return (
        "{split}/{name}",
        {"min.json": dumps(records), "export.csv": table.to_csv(index=False)},
        ["min.json", "export.csv"],
    )


def side(split):
    return "test" if split == "val" else split


def write(folder, form, encoding="utf-8"):
    place, files, given = form()
    for number, (split, name, _) in enumerate(ROWS):
        (file := folder / place.format(split=split, name=name)).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (16 + number, 16)).save(file)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding, newline=SAVED[encoding])
    return place, given


def read(labels, images, column=None):
    manifest = scan(images)
    said = from_table(read_labels(labels, manifest, column)[0], manifest.ids, column=column)
    return {image: (sorted(own), said.sides.get(image)) for image, own in said.said.items()}


FORMS = [coco, roboflow_coco, voc, voc_beside_images, yolo, roboflow_yolo, darknet, hugging_face]


@pytest.mark.parametrize("encoding", SAVED)
@pytest.mark.parametrize("form", [*FORMS, label_studio, flat_label_studio])
def test_a_format_gives_its_labels_and_its_split(tmp_path, form, encoding):
    place, given = write(tmp_path, form, encoding)
    expected = {place.format(split=k, name=name): (sorted(own), side(k)) for k, name, own in ROWS if own}
    for labels in given:
        assert read(tmp_path / labels, tmp_path) == expected


@pytest.mark.parametrize("form", [coco, roboflow_coco, voc_beside_images, yolo, roboflow_yolo, hugging_face])
def test_a_split_that_is_left_out_lends_no_label_to_an_image_of_the_same_name(tmp_path, form):
    place, _ = write(tmp_path, form)
    found = read(tmp_path, tmp_path / place.format(split="train", name=""))
    assert found == {name: (sorted(own), None) for name, own in TRUTH["train"].items() if own}


def test_a_copy_of_one_split_is_not_confused_with_another(tmp_path):
    write(tmp_path / "set", coco)
    write(tmp_path / "copy", coco)
    assert read(tmp_path / "set", tmp_path / "copy") == read(tmp_path / "set", tmp_path / "set")
    with pytest.raises(TagloomError, match=r"both fit a\.jpg"):
        read(tmp_path / "set", (tmp_path / "copy/val2017").rename(tmp_path / "photos"))


def test_a_column_can_be_chosen(tmp_path):
    write(tmp_path, coco)
    assert read(tmp_path, tmp_path, "supercategory")["val2017/d.png"][0] == ["h", "n"]
    (tmp_path / "l.csv").write_text("file,class,Species\nd.png,bird,heron|egret")
    assert read(tmp_path / "l.csv", tmp_path, "species") == {"val2017/d.png": (["egret", "heron"], None)}
    with pytest.raises(TagloomError, match="Did you mean 'Species'"):
        read(tmp_path / "l.csv", tmp_path, "Specis")


@pytest.mark.parametrize(
    ("form", "file", "text", "said"),
    [
        (coco, "annotations/instances_val2017.json", '{"images": [],\n]', "line 2, is not valid JSON"),
        (
            coco,
            "annotations/instances_val2017.json",
            coco_of({"a": []}).replace("file_", ""),
            "lacks 'file_name'",
        ),
        (voc, "Annotations/vald.xml", "<annotation>", "vald.xml is not valid XML"),
        (yolo, "labels/val/d.txt", "4 0 0 1 1", "uses the class 4"),
        (yolo, "labels/val/d.txt", "cat 0 0 1 1", "does not begin with a class's number"),
        (yolo, "data.yaml", "", "no labels in a known format"),
    ],
)
def test_a_mistake_is_named(tmp_path, form, file, text, said):
    write(tmp_path, form)
    (tmp_path / file).write_text(text)
    with pytest.raises(TagloomError, match=re.escape(said)):
        read(tmp_path, tmp_path)


def test_class_folders_within_several_folders():
    said = from_folders(["2019/x/cat/a", "2019/x/b", "dog/c", "test/cat/d"], ["2019/x", "dog", "test"])
    assert {image: list(own) for image, own in said.said.items()} == {
        "2019/x/cat/a": ["cat"],
        "dog/c": ["dog"],
        "test/cat/d": ["cat"],
    }
    assert said.sides == {"test/cat/d": "test"}


def test_several_folders_and_coco_give_the_tags_of_one_folder_and_a_csv(finished, tmp_path):
    rows = {row["image"]: row["labels"].split("|") for row in read_rows(finished / "labels.csv")}
    (tmp_path / "l.json").write_text(coco_of(rows, sorted({k for own in rows.values() for k in own})))
    for number, file in enumerate(sorted(finished.glob("images/collage*"))):
        (folder := tmp_path / "photos" / "ab"[number >= 30]).mkdir(parents=True, exist_ok=True)
        (folder / file.name).write_bytes(file.read_bytes())
    options = "--method=embedding", f"--set=cache={tmp_path / 'cache'}", "--set=tokens=64"
    tagloom("run", "photos", "--labels", finished / "labels.csv", "--out=one", *options, cwd=tmp_path)

    (tmp_path / "photos/private").mkdir()
    for file in tmp_path.glob("photos/b/*"):
        (tmp_path / "photos/private" / file.name).write_bytes(file.read_bytes())
    tagloom("run", "photos/a", "photos/b", "--labels=l.json", "--out=two", *options, cwd=tmp_path)
    assert_same_results(tmp_path / "one", tmp_path / "two", ["embedding"])
    assert "Nothing to be done" in tagloom("update", "--in", tmp_path / "two")
    tagloom("xmp", "write", "--in", tmp_path / "two")
    assert "b" in (written := {file.parent.name for file in tmp_path.rglob("*.xmp")})
    assert "private" not in written
    tagloom("xmp", "undo", "--in", tmp_path / "two")
    assert not list(tmp_path.rglob("*.xmp"))
