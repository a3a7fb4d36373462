"""Folders and files that other programs keep for themselves. They hold previews, backups and deleted photos."""

import re
from pathlib import Path

PACKAGES = (
    r".*\.(lrdata|lrlibrary|lrcat-data|photoslibrary|photolibrary|aplibrary|migratedphotolibrary|cocatalog)"
)
SNAPSHOTS = r"@eaDir|#snapshot|~snapshot|@Recently-Snapshot|@__thumb|__MACOSX|System Volume Information"
BINS = r"#recycle|@Recycle|\$RECYCLE\.BIN|RECYCLER|lost\+found"
FOLDERS = re.compile(f"{PACKAGES}|{SNAPSHOTS}|{BINS}", re.IGNORECASE)
VOC_MASKS = ("SegmentationClass", "SegmentationObject")
IMMICH_FOLDERS = ("thumbs", "encoded-video", "profile")
# Camera thumbnails, ExifTool's backups and digiKam's unfinished files are images by their content.
FILES = re.compile(r"\.thm$|\.\w+_original$|\.digikamtempfile\.", re.IGNORECASE)


def is_programs_folder(folder: Path) -> bool:
    """Whether a folder is another program's own."""
    return bool(
        FOLDERS.fullmatch(folder.name)
        or (folder.name in VOC_MASKS and folder.with_name("JPEGImages").is_dir())
        or folder.parts[-2:] == ("CaptureOne", "Cache")
        or (folder.name in IMMICH_FOLDERS and (folder / ".immich").exists())
    )


def programs_folder_around(path: Path) -> Path | None:
    """Return the other program's folder that a path is in, or is."""
    path = path.resolve()
    return next(filter(is_programs_folder, (path, *path.parents)), None)
