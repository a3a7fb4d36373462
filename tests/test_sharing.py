"""Reports and models can be sent to someone, and no command replaces a file that is not its own."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import ROOT, read_rows, tagloom, write_rows
from PIL import Image
from skimage import data

from tagloom import Model
from tagloom.cli import main
from tagloom.inputs.content import content_id, file_hash, photo_of
from tagloom.pipeline.artifacts import Artifact, save
from tagloom.report.own_pages import command_of
from tagloom.sharing import name_only, without_folders
from tagloom.views.explanation import Explainer

SECRET = "ada lovelace"
OLD_MODEL = ROOT / "tests/fixtures/format-2/embedding.npz"


@pytest.fixture(scope="module")
def home(finished, tmp_path_factory):
    """A run whose every path holds a user's name, as do rows of its label file and a setting."""
    home = shutil.copytree(finished, tmp_path_factory.mktemp("home") / SECRET)
    rows = [row | {"image": f"{home}/images/{row['image']}"} for row in read_rows(home / "labels.csv")]
    lost = [f"{home}/images/lost.jpg", rf"C:\Users\{SECRET}\gone.jpg"]
    rows[0]["labels"] = "coins|cat|rocket|coffee|astronaut"  # so that a label looks wrong
    write_rows(home / "labels.csv", rows + [{"image": image, "labels": "cat"} for image in lost])
    shutil.move(home / "out/.tagloom/cache", home / "cache")
    options = ["--labels", home / "labels.csv", "--out", home / "out", f"--set=cache={home}/cache"]
    tagloom("run", home / "images", *options)
    return home


def text_of(file):
    """Return all that a page or a model says."""
    if file.suffix == ".html":
        return file.read_text(encoding="utf-8")
    with np.load(file) as arrays:
        texts = [str(array.tolist()) for array in arrays.values() if array.dtype.kind in "SU"]
        return json.dumps(json.loads(arrays["header"].tobytes())) + "".join(texts)


def assert_private(out, *secrets):
    for file in [*out.rglob("*.html"), *out.glob("*/model.npz")]:
        for secret in ("lovelace", "file:/", *map(str, secrets)):
            assert secret not in text_of(file), file


def invoke(*arguments, ok=True):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code == 0) == ok, result.output
    return result.output


def test_pages_and_models_hold_no_absolute_path(home):
    assert (home / "out/concept-rules/rules.html").exists()
    assert_private(home / "out", home.parent)
    assert "match no image: lost.jpg, gone.jpg." in text_of(home / "out/report.html")
    assert "images · labels from labels.csv" in text_of(home / "out/report.html")


def test_nor_does_a_report_of_faces(tmp_path):
    (images := tmp_path / SECRET / "portraits").mkdir(parents=True)
    Image.fromarray(data.astronaut()).save(images / "a.png")
    tagloom("faces", images, "--out", images.parent / "out")
    assert_private(images.parent / "out", tmp_path)
    assert ">portraits · " in text_of(images.parent / "out/report.html")


def test_nor_do_the_results_of_a_table_that_names_images_by_absolute_paths(tmp_path):
    rows = [
        {
            "image": f"D:/{SECRET}/{i:03}.jpg",
            "blobs": f"{i % 4}|{4 + i % 3}",
            "labels": f"w{i % 4}" * (i < 40),
        }
        for i in range(44)
    ]
    write_rows(tmp_path / "t.csv", rows)
    table = "--set=cmrm.blobs={step: table, reads: [image], count: 7}"
    tagloom("run", "t.csv", "--labels=t.csv", "--method=cmrm", table, cwd=tmp_path)
    assert_private(tmp_path / "results", tmp_path)


def test_a_path_among_the_settings_stays_in_the_output_folder(finished, tmp_path):
    shutil.copytree(finished / "out", tmp_path / "out")
    step = f"--set=mine={{like: neural-blob-ranking, blobs: {{constraints: false, wordnet: /{SECRET}/dict}}}}"
    sweep = f"--set=sweep={{mine.blobs.wordnet: [/{SECRET}/dict]}}"
    options = ["--method=mine", step, sweep, "--out", tmp_path / "out"]
    tagloom("run", "images", "--labels=labels.csv", *options, cwd=finished)
    assert_private(tmp_path / "out", finished)
    assert Model.load(tmp_path / "out").chain["blobs"].settings["wordnet"] == f"/{SECRET}/dict"
    sent = Model.load(shutil.copy(tmp_path / "out/mine/model.npz", tmp_path))
    assert sent.chain["blobs"].settings["wordnet"] == "dict"
    assert sent.tag([finished / "images/collage-050.jpg"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "no image: /home/a b/x.jpg, sub/y.jpg, /c/z and 2 more.",
            "no image: x.jpg, sub/y.jpg, z and 2 more.",
        ),
        ("/home/Smith, J. (2)/j.doe pics/x.jpg (a/x.jpg, b/x.jpg)", "x.jpg (a/x.jpg, b/x.jpg)"),
        (r"C:\Users\a\x, D:/b/y, \\nas\c\z, ~/d/w, file:///e/v", "x, y, z, w, v"),
        (
            "a/b.jpg: [Errno 13] Permission denied: '/home/a/b.xmp'",
            "a/b.jpg: [Errno 13] Permission denied: 'b.xmp'",
        ),
        ("yes / no, and/or 1/2", "yes / no, and/or 1/2"),
    ],
)
def test_paths_in_messages(text, expected):
    assert without_folders(text) == expected


def test_paths_as_values():
    assert name_only({"a": ["/b/c/", r"C:\d\e", "~old/f.jpg", 1]}) == {"a": ["c", "e", "~old/f.jpg", 1]}


def test_a_report_that_was_sent_is_whole(home, page, tmp_path):
    shutil.copy(home / "out/report.html", tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert "collage-" in page.inner_text(".cards")
    assert page.eval_on_selector_all("img", "all => all.every(i => i.naturalWidth)")


def test_a_model_finds_its_images_only_beside_its_index(finished, tmp_path):
    assert Model.load(finished / "out").root == finished / "images"
    sent = shutil.copy(finished / "out/embedding/model.npz", tmp_path)
    assert Model.load(sent).root is None
    image = finished / "images/collage-050.jpg"
    assert "it looks like" in invoke("explain", image, "--model", sent, "--html", tmp_path / "why.html")


def test_a_rejection_holds_however_the_photo_is_turned(tmp_path):
    exif = Image.Exif()
    exif[274] = 2
    Image.fromarray(data.chelsea()).save(cat := tmp_path / "cat.jpg", exif=exif)
    model = Model.load(OLD_MODEL)
    assert "cat" in model.tag([cat])[str(cat)]
    assert photo_of(content_id(cat)) != content_id(cat)
    model.rejected = {photo_of(content_id(cat)): ["cat"]}
    assert "cat" not in model.tag([cat])[str(cat)]


def test_a_model_of_format_2_keeps_its_root_examples_and_rejections(tmp_path):
    (images := tmp_path / "images").mkdir()
    Image.fromarray(data.chelsea()).save(cat := images / "cat.jpg")
    Image.fromarray(data.chelsea()).save(images / "a copy.jpg", comment="The same picture in other bytes.")
    tree = Artifact(OLD_MODEL).get() | {"root": str(images), "rejected": {file_hash(cat): ["cat"]}}
    tree["examples"] = dict([(file_hash(cat), "cat.jpg"), *list(tree["examples"].items())[1:]])
    save(old := tmp_path / "old.npz", tree)
    assert Model.load(old).example_files[file_hash(cat)] == cat
    Model.load(old).save(again := tmp_path / "again.npz")
    assert str(tmp_path) not in text_of(again)

    for file in (old, again):
        model = Model.load(file)
        assert model.learned_from(cat)
        why = Explainer(model, model.batch_of(cat)).explain(0, model.labels.index("cat"))
        assert why.score > 0.8
        assert not why.kept
        invoke("tag", images, "--model", file, "--out", tmp_path / "t.csv")
        assert all("cat" not in row["labels"] for row in read_rows(tmp_path / "t.csv"))


@pytest.mark.parametrize("name", ["search", "explain"])
def test_html_replaces_only_the_commands_own_page(finished, tmp_path, name):
    commands = {
        "search": ["search", "grass", "--in", finished / "out", "--html"],
        "explain": ["explain", finished / "images/collage-050.jpg", "--model", finished / "out", "--html"],
    }
    for each, arguments in commands.items():
        invoke(*arguments, tmp_path / f"{each}.html")
        assert command_of(tmp_path / f"{each}.html") == each
    invoke(*commands[name], tmp_path / f"{name}.html")
    (tmp_path / f"{name}.html").write_text("<title>My page about tagloom</title>")
    shutil.copy(finished / "out/report.html", tmp_path)
    shutil.copy(finished / "out/concept-rules/rules.html", tmp_path)
    for file in tmp_path.iterdir():
        before = file.read_bytes()
        output = invoke(*commands[name], file, ok=False)
        assert output.startswith(f"Error: {file} exists, and is not a page")
        assert file.read_bytes() == before
    assert "must name an .html file" in invoke(*commands[name], tmp_path / "a.jpg", ok=False)


@pytest.mark.parametrize("name", ["report.html", "concept-rules/rules.html"])
def test_a_run_leaves_a_file_that_was_put_where_its_page_was(finished, tmp_path, name):
    out = shutil.copytree(finished / "out", tmp_path / "out")
    (out / name).write_text("<title>Mine</title>")
    assert f"would replace: {name}" in tagloom("update", "--in", out, ok=False)
    assert (out / name).read_text() == "<title>Mine</title>"


def test_tag_replaces_only_its_own_table(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "project")
    tagloom("run", "images", "--labels=labels.csv", "--out=out", "--method=embedding", cwd=folder)
    tag = ["tag", folder / "images/collage-050.jpg", "--model", folder / "out", "--out"]
    for _ in range(2):
        invoke(*tag, folder / "out/new.csv")
    (folder / "answers.csv").write_text("image,label,answer\na.jpg,cat,no\n")
    (folder / "typed.csv").write_text("image,labels\nb.jpg,cat\na.jpg,cat\n")
    (folder / "excel.csv").write_bytes(b"image,labels\r\na.jpg,cat\r\n")
    for name in ("labels", "answers", "typed", "excel", "out/tags", "out/skipped"):
        before = (file := folder / f"{name}.csv").read_bytes()
        assert "Choose another --out" in invoke(*tag, file, ok=False)
        assert file.read_bytes() == before
    assert "reviews" in invoke(*tag, folder / "out/review-1.csv", ok=False)
    (folder / "out/.tagloom/settings.json").unlink()
    assert "is the label file" in invoke(*tag, folder / "labels.csv", ok=False)
    tag[3] = shutil.copy(folder / "out/embedding/model.npz", tmp_path)
    assert "may be its label file" in invoke(*tag, folder / "labels.csv", ok=False)
