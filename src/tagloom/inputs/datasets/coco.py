"""COCO's JSON: objects, keypoints or panoptic segments."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagloom.errors import TagloomError
from tagloom.inputs.datasets.entries import Entry, folder_splits, label_cell, splits_of

# Beside a file of instances, these hold a part of the same labels, or none.
SECONDARY = ("captions_", "person_keypoints_", "image_info_", "stuff_", "panoptic_")


def is_coco(content: Any) -> bool:
    """Whether some JSON is in this format."""
    return isinstance(content, dict) and {"images", "annotations"} <= content.keys()


def read_coco(file: Path, content: dict[str, Any]) -> Iterator[Entry]:
    """An image's labels are its objects' categories. The column `supercategory` has theirs."""
    if not content.get("categories"):
        raise TagloomError(f"{file} has no categories. Captions are not labels: give the file of instances.")
    categories, shown = {str(own["id"]): own for own in content["categories"]}, defaultdict(list)
    for annotation in content["annotations"]:
        for thing in annotation.get("segments_info", [annotation]):
            if (category := categories.get(str(thing["category_id"]))) is None:
                raise TagloomError(
                    f"{file} uses the category {thing['category_id']}, which it does not list."
                )
            shown[str(annotation["image_id"])].append(category)

    part, top = file.stem.rpartition("_")[2], file.parent.parent
    places = [top / part, top / "images" / part, file.parent, file.parent / "data", file.parent / "images"]
    some = [str(image["file_name"]) for image in content["images"][:20]]
    folder = next((p for p in (*places, top / "images") if any((p / name).is_file() for name in some)), None)
    splits = splits_of(file.stem) or folder_splits(file.parent.name)
    for image in content["images"]:
        own = shown[str(image["id"])]
        cells = {
            "labels": label_cell(category["name"] for category in own),
            "supercategory": label_cell(
                category.get("supercategory") or category["name"] for category in own
            ),
        }
        yield Entry(file, (str(image["file_name"]).strip(),), folder, splits, cells)
