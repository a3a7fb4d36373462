"""The `tagloom` command. Each subcommand imports what it needs when it runs, so help is instant."""

import io
import sys
from functools import reduce
from pathlib import Path
from typing import Any

import click

from tagloom.errors import TagloomError
from tagloom.startup import collect_seldom

PATH = click.Path(path_type=Path)
model_option = click.option(
    "--model", required=True, type=PATH, metavar="DIR", help="A finished run's output folder."
)
method_option = click.option("--method", metavar="NAME", help="Default: the latest run's first method.")
in_option = click.option(
    "--in", "folder", required=True, type=PATH, metavar="DIR", help="A finished run's output folder."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
cores_option = click.option("--cores", type=click.IntRange(min=1), metavar="N", help="Default: all.")
slurm_option = click.option("--slurm", is_flag=True, help="Submit the larger jobs to a SLURM cluster.")
review_option = click.option(
    "--review",
    "reviews",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="Answers: a table of image,label,answer.",
)


class Commands(click.Group):
    """Shows a user's mistake as one line."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (TagloomError, OSError) as error:
            raise click.ClickException(str(error)) from error


class PassesOn(click.Command):
    """Keeps what follows `--` apart, as the parameter `extra`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["extra"] = args[cut + 1 :]
        return rest


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tagloom")
def main() -> None:
    """Learn your own labels from some of your images, and tag the rest."""
    collect_seldom()
    if sys.platform == "win32":  # a pipe or a file would get a code page, which lacks most letters
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _options(*options: Any) -> Any:
    """Join options into one decorator."""
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


def _at_most_once(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(values) > 1:
        raise click.BadParameter(
            "give it once. For several files of one data set, give the folder that holds them."
        )
    return next(iter(values), None)


settings_options = _options(
    click.option("--config", type=PATH, metavar="FILE", help="Settings that differ from the defaults."),
    click.option(
        "--set", "changes", multiple=True, metavar="KEY=VALUE", help="One setting. May be repeated."
    ),
)
workflow_options = _options(
    click.option("--out", type=PATH, metavar="DIR", help="Default: results."),
    cores_option,
    slurm_option,
    settings_options,
)
label_options = _options(
    click.option(
        "--labels",
        multiple=True,
        callback=_at_most_once,
        metavar="PATH|folders|keywords",
        help="A table of image,labels; a COCO, VOC, YOLO, Hugging Face or Label Studio data set; "
        "class folders; or XMP and IPTC.",
    ),
    click.option("--label-column", metavar="NAME", help="The column of --labels that holds the labels."),
    click.option(
        "--word",
        "words",
        multiple=True,
        metavar="WORD[=PHRASE]",
        help="A label that needs no example, perhaps with a phrase that describes it. May be repeated.",
    ),
    click.option(
        "--only", multiple=True, metavar="LABEL", help="Learn it and its children alone. May be repeated."
    ),
    click.option(
        "--ignore", multiple=True, metavar="LABEL", help="Do not learn it or its children. May be repeated."
    ),
)


def run_workflow(
    config: Path | None,
    changes: tuple[str, ...],
    cores: int | None,
    extra: list[str],
    slurm: bool,
    **named: Any,
) -> None:
    """Options that are named here come last, over the file and --set."""
    from tagloom.cli.run import run

    run(config, changes, {key: value for key, value in named.items() if value}, cores, slurm, extra)


@main.command(cls=PassesOn)
@click.argument("images", nargs=-1, type=PATH)
@label_options
@click.option("--group", metavar="COLUMN", help="Keep each value of this column on one side of every split.")
@review_option
@click.option("--precision", metavar="SHARE", help="How many tags must be right, such as 90%.")
@click.option("--method", "methods", multiple=True, metavar="NAME", help="A method to run. May be repeated.")
@workflow_options
def run(**options: Any) -> None:
    """Learn from words or from the labelled IMAGES (one or more folders), tag the rest, and write a report.

    With no IMAGES, run the demo. Arguments after -- go to Snakemake.
    """
    run_workflow(**options)


@main.command(cls=PassesOn)
@click.argument("images", nargs=-1, required=True, type=PATH)
@click.option("--classes", type=click.IntRange(min=1), metavar="N", help="For each part. Default: 3 to 6.")
@click.option(
    "--reference", multiple=True, type=PATH, metavar="FILE", help="Your labels, to compare classes with."
)
@workflow_options
def faces(classes: int | None, reference: tuple[Path, ...], **options: Any) -> None:
    """Measure the faces in IMAGES (a folder, or a table of landmarks) and describe them in words."""
    settings: dict[str, Any] = {"faces.decide.classes": classes, "evaluation.references": reference}
    run_workflow(methods=["faces"], **settings, **options)


@main.command(cls=PassesOn)
@click.option("--in", "folder", required=True, type=PATH, metavar="DIR", help="A run's output folder.")
@review_option
@cores_option
@slurm_option
def update(**options: Any) -> None:
    """Repeat a folder's last run, with its settings.

    New images, labels and answers are taken in, and a run that was stopped goes on. To change a
    setting, use `run` or `faces` again. Arguments after -- go to Snakemake.
    """
    from tagloom.cli.run import update

    update(**options)


@main.command("open")
@click.argument("images", nargs=-1, type=PATH)
@click.option(
    "--in", "folder", required=True, type=PATH, metavar="DIR", help="An output folder, or a new one."
)
@click.option("--port", default=0, type=click.IntRange(0, 65535), metavar="N", help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@label_options
@cores_option
@settings_options
def open_app(**options: Any) -> None:
    """Browse, search, teach and correct in your browser.

    With IMAGES, it also runs the workflow, with the folder's last settings and any that are given here.
    """
    from tagloom.cli.open_app import open_app

    open_app(**options)


@main.command()
@click.argument("images", nargs=-1, required=True, type=PATH)
@model_option
@click.option("--out", required=True, type=PATH, metavar="FILE.csv", help="Where to write image,labels.")
@click.option("--scores", is_flag=True, help="Add a column with each label's probability.")
@click.option(
    "--device",
    default="cpu",
    show_default=True,
    metavar="NAME",
    help="Where the backbone runs, such as cuda.",
)
@method_option
@cores_option
def tag(**options: Any) -> None:
    """Tag new IMAGES (folders or files) with a finished run's model."""
    from tagloom.cli.tag import tag

    tag(**options)


@main.command()
@click.argument("image", type=PATH)
@model_option
@method_option
@click.option(
    "--label", "labels", multiple=True, metavar="LABEL", help="Default: the kept tags. May be repeated."
)
@click.option("--html", type=PATH, metavar="FILE", help="Also write a page with the regions and examples.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def explain(**options: Any) -> None:
    """Say why IMAGE gets its tags or, after `tagloom faces`, describe its faces."""
    from tagloom.cli.explain import explain

    explain(**options)


@main.command()
@click.argument("words", nargs=-1, metavar="WORD...")
@in_option
@method_option
@click.option(
    "--not", "without", multiple=True, metavar="WORD", help="Leave out images with it. May be repeated."
)
@click.option("--like", type=PATH, metavar="IMAGE", help="Find images like this one.")
@click.option(
    "--top", default=20, show_default=True, type=click.IntRange(min=1), metavar="N", help="The most hits."
)
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="How likely each word must be. Default: a tag, or 0.25.",
)
@click.option("--html", type=PATH, metavar="FILE", help="Also write a contact sheet.")
def search(**options: Any) -> None:
    """Print the images for which every WORD holds, best first, as image<TAB>score."""
    from tagloom.cli.search import search

    search(**options)


@main.group()
def xmp() -> None:
    """Put tags into your photos' keywords, or take them out again."""


@xmp.command()
@in_option
@method_option
@click.option("--embed", is_flag=True, help="Write inside JPEG, TIFF, DNG and PNG, as Lightroom needs.")
@click.option(
    "--only", multiple=True, metavar="LABEL", help="Add this label and its children alone. May be repeated."
)
@click.option(
    "--ignore", multiple=True, metavar="LABEL", help="Do not add it or its children. May be repeated."
)
@click.option(
    "--min-score",
    default=0.0,
    type=click.FloatRange(0, 1),
    metavar="P",
    help="How likely a predicted tag must be.",
)
@dry_run_option
def write(**options: Any) -> None:
    """Add the accepted and predicted tags to sidecars, and take back those that you rejected.

    Your own keywords, and everything else in a file, stay.
    """
    from tagloom.cli.xmp import write

    write(**options)


@xmp.command()
@in_option
@click.option("--method", hidden=True, expose_value=False)
@click.option("--embed", is_flag=True, help="Also remove the copies that your program made inside originals.")
@dry_run_option
def undo(**options: Any) -> None:
    """Remove all that `write` added from this folder, by any method, and nothing else."""
    from tagloom.cli.xmp import take_back

    take_back(**options)


@main.command()
@in_option
@click.option("--prune", is_flag=True, help="Drop what no current result needs.")
def cache(**options: Any) -> None:
    """Show how large the cache is."""
    from tagloom.cli.cache import cache

    cache(**options)
