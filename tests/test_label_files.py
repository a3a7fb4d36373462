import io

import openpyxl
import pandas as pd
import pytest

from tagloom import TagloomError
from tagloom.inputs.annotations import MAX_LABELS, Annotations
from tagloom.inputs.label_sources import from_folders, from_table
from tagloom.inputs.tables import read_table, write_csv
from tagloom.labels import NO, UNKNOWN, YES

IMAGES = ["one/a.jpg", "one/b.jpg", "two/café.jpg", "two/d.jpg"]
CLEAN = "image,labels\none/a.jpg,sky|sea lion\none/b.jpg,forêt\ntwo/café.jpg,sky\ntwo/d.jpg,\n"
EXPECTED = {"one/a.jpg": {"sky", "sea lion"}, "one/b.jpg": {"forêt"}, "two/café.jpg": {"sky"}}


def yeses(annotations):
    labels = annotations.labels()
    return {
        image: {name for name, value in zip(labels.names, row, strict=True) if value == 1}
        for image, row in zip(labels.images, labels.matrix, strict=True)
    }


@pytest.fixture
def read(tmp_path):
    def read(content, images=IMAGES):
        (tmp_path / "labels.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return from_table(read_table(tmp_path / "labels.csv"), images)

    return read


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "title and blanks": "My photos, 2019\n\n" + CLEAN.replace("\n", "\n,\n\n"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "a title like a header": "Name;Holiday\n" + CLEAN,
    "numbers as programs write them": "file,sky,sea lion,forêt\n"
    'one/a.jpg,1.00,1e0,0.0\none/b.jpg,0,"0,0",TRUE\ntwo/café.jpg,\uff11,0,0\ntwo/d.jpg,NA,nan,\n',
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "other headers": CLEAN.replace("image,labels", "File Name, KEYWORDS"),
    "padded with NUL": CLEAN.replace("lion", "lion\0"),
    "spaces": CLEAN.replace(",", " , ").replace("|", " | "),
    "row a label": CLEAN.replace("|", "\none/a.jpg,"),
    "columns": "file,sky,sea lion,forêt\n"
    "one/a.jpg,1,1,0\none/b.jpg,0,0,1\ntwo/café.jpg,1,0,0\ntwo/d.jpg,,,\n",
    "ticks": "file,sky,sea lion,forêt\none/a.jpg,x,X\none/b.jpg,,,x\ntwo/café.jpg,x,,\n",
    "backslashes": CLEAN.replace("one/", ".\\one\\"),
    "absolute": CLEAN.replace("one/", "C:/Photos/one/").replace("two/", "/mnt/two/"),
    "bare names": CLEAN.replace("one/", "").replace(".jpg", ""),
    "decomposed": CLEAN.replace("é", "e\u0301").replace("ê", "e\u0302"),
}


@pytest.mark.parametrize("name", SAME)
def test_same_as_the_clean_file(read, name):
    annotations = read(SAME[name])
    assert yeses(annotations) == EXPECTED
    assert (annotations.labels().matrix >= 0).all()
    assert not annotations.notes


@pytest.mark.parametrize(("suffix", "write"), [("xlsx", "to_excel"), ("parquet", "to_parquet")])
def test_workbooks_and_parquet(tmp_path, suffix, write):
    getattr(pd.read_csv(io.StringIO(CLEAN)), write)(tmp_path / f"l.{suffix}", index=False)
    assert yeses(from_table(read_table(tmp_path / f"l.{suffix}"), IMAGES)) == EXPECTED


def test_text_stays_text_and_reads_back(tmp_path):
    labels = ["NA", "nan", "None", "no", "007", "2019", "鸟", "<script>", "=1+1", "-5", "'=x", 'a "b", c']
    images = [f"{number:05}.jpg" for number in range(len(labels))]
    write_csv(
        tmp_path / "l.csv", ["image", "labels"], [(i[:5], k) for i, k in zip(images, labels, strict=True)]
    )
    assert ",'=1+1" in (tmp_path / "l.csv").read_text(encoding="utf-8")
    assert list(yeses(from_table(read_table(tmp_path / "l.csv"), images)).values()) == [
        {label} for label in labels
    ]


def test_spellings_are_merged_with_a_note(read):
    annotations = read(CLEAN + "two/d.jpg,Sky \n")
    assert yeses(annotations)["two/d.jpg"] == {"sky"}
    assert "'Sky'" in annotations.notes[0]


def test_a_blank_among_noughts_is_unknown(read):
    labels = read("image,a,b\none/a.jpg,1,\none/b.jpg,0,1\n").labels()
    assert labels.matrix.tolist() == [[1, -1], [0, 1]]


def test_a_level_implies_those_above_it(read):
    found = yeses(read("image,labels\none/a.jpg,Birds > Heron\none/b.jpg,Birds\n"))
    assert found == {"one/a.jpg": {"Birds", "Birds > Heron"}, "one/b.jpg": {"Birds"}}


def test_rows_without_one_image_are_named(read):
    annotations = read(CLEAN + "lost.jpg,sky\na.jpg,sun\n", [*IMAGES, "two/a.jpg"])
    assert yeses(annotations) == EXPECTED
    assert "lost.jpg" in annotations.notes[0]
    assert "a.jpg (one/a.jpg, two/a.jpg)" in annotations.notes[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        (CLEAN.partition("\n")[2], "no header"),
        (CLEAN.replace("labels", "notes"), "no column named 'labels'"),
        (CLEAN.replace(".jpg", ".tif"), "match no image"),
        (CLEAN.replace("|", ","), "line 2, has more cells"),
        (CLEAN.replace("sky|sea lion", '"sky,forêt"'), "line 2.*several labels"),
        (CLEAN.replace("sky|", '"sky|'), "quote"),
        ("image,labels,split\none/a.jpg,sky,tset\n", "line 2: split is 'tset'"),
        ("image,labels\none/a.jpg,['sky', 'sea']\n", "more cells"),
        ("image;labels\none/a.jpg;['sky', 'se\n", "line 2.*not a list"),
        ("image;labels\none/a.jpg;{'sky': 1}\n", "line 2.*not a list"),
        ("image;labels\none/a.jpg;[['sky'], ['sea']]\n", "line 2.*not a list"),
        ("image,a,b\none/a.jpg,1,0\none/b.jpg,-1,1\n", "line 3: the column 'a' holds '-1'"),
        ("image,species,checked\none/a.jpg,owl,1\n", "no column named 'labels'.*species"),
    ],
)
def test_a_wrong_file_names_the_cause(read, content, cause):
    with pytest.raises(TagloomError, match=cause):
        read(content).labels()


def test_class_folders():
    images = ["a.jpg", "unlabelled/b.jpg", "owl/c.jpg", "train/owl/d.jpg", "test/gull/young/e.jpg"]
    annotations = from_folders(images)
    assert yeses(annotations) == {images[2]: {"owl"}, images[3]: {"owl"}, images[4]: {"gull > young"}}
    assert annotations.sides == {images[3]: "train", images[4]: "test"}


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        *(
            (cell, {"red", "sea lion"})
            for cell in [
                "['red', 'sea lion']",
                '["red","sea lion"]',
                "('red', 'sea lion')",
                "{'red', 'sea lion'}",
                "['red'\n 'sea lion']",
                "[red, sea lion]",
                "(red, sea lion)",
                '{red,"sea lion"}',
                'c("red", "sea lion")',
                "[np.str_('red'), np.str_('sea lion')]",
                "array(['red', 'sea lion'], dtype='<U8')",
            ]
        ),
        *((cell, set()) for cell in ["[]", "()", "set()", "{}", "['']"]),
        *((cell, {cell}) for cell in ["(none)", "[old] sky [new]", "(a) sky, (b)", "Paris (France)", "[sic"]),
        ("('red',)", {"red"}),
        ("[007, 12]", {"007", "12"}),
        ("[ 1 12]", {"1", "12"}),
        ("[bird's nest, u]", {"bird's nest", "u"}),
        ("""["bird's nest", 'a, [b]', "\\u9e1f\\ud83d\\udc26"]""", {"bird's nest", "a, [b]", "鸟🐦"}),
    ],
)
def test_a_written_out_list_is_its_labels(tmp_path, cell, labels):
    write_csv(tmp_path / "l.csv", ["image", "labels"], [("one/a.jpg", cell)])
    annotations = from_table(read_table(tmp_path / "l.csv"), IMAGES)
    assert set(annotations.said.get("one/a.jpg", ())) == labels
    assert not annotations.notes


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["sea", "lion", "sea lion"], "spaces between them: 'sea lion'"),
        (["a b", "a c", "b c", "a b c"], "spaces between them: 'a b'"),
        (["sky", "sky, sea"], "commas or the like between them: 'sky, sea'"),
        (["sky", "sky."], "look alike"),
    ],
)
def test_a_doubtful_label_is_kept_with_a_note(read, cells, cause):
    annotations = read("image;labels\n" + "".join(f"{i};{c}\n" for i, c in zip(IMAGES, cells, strict=False)))
    assert annotations.labels().names == annotations.labels().names == sorted(cells)
    assert [cause in note for note in annotations.notes] == [True]


@pytest.mark.parametrize(
    ("content", "a", "b"),
    [
        ("image,x,y\na,1,\nb,0,\nd,,\n", {"x": YES, "y": UNKNOWN}, {"x": NO, "y": UNKNOWN}),
        ("image,x,y\na,1,0\nb,0,0\n", {"x": YES, "y": NO}, {"x": NO, "y": NO}),
        ("image,x,y,z\na,x,,\nb,,✓,\nd,,,\n", {"x": YES}, {"y": YES}),
        ("image,x\na,1\nb,0\nd,\n", {"x": YES}, {"x": NO}),
        ("image,x,x\na,1,0\nb,0,\n", {"x": YES}, {"x": NO}),
        ("image,label,answer\na,x,yes\nb,x,no\nd,x,\n", {"x": YES}, {"x": NO}),
        ("image,label\na,1\nb,0\n", {"1": YES}, {"0": YES}),
    ],
)
def test_only_a_written_no_is_said_to_be_one(read, content, a, b):
    annotations = read(content)
    assert annotations.said == {"one/a.jpg": a, "one/b.jpg": b}
    assert annotations.labels().images == ["one/a.jpg", "one/b.jpg"]


def test_remarks_totals_and_empty_columns_are_named(read):
    annotations = read("image,x,y,Remarks\n,0/1,0/1,\na,1,0,fine\nb,1,0,\nd,0,0,\nTotal,2,0,\n")
    assert annotations.labels().matrix.tolist() == [[1, 0], [1, 0], [0, 0]]
    for cause, note in zip([": Total", "lines: 2", ": Remarks", ": y"], annotations.notes, strict=True):
        assert cause in note


WESTERN = ["Köln", "Straße", "église", "España", "Größe", "élève", "informação", "«été»", "à la mer"]
CHINESE = ["鸟", "狗", "天空", "海狮", "苍鹭", "風景"]


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize(
    ("word", "encoding"),
    [(word, encoding) for word in WESTERN for encoding in ("cp1252", "utf-8")]
    + [(word, encoding) for word in CHINESE for encoding in ("gb18030", "utf-8", "utf-16")],
)
def test_a_short_file_keeps_its_words(read, word, encoding, rows):
    assert read(("image,labels\r\n" + f"a.jpg,{word}\r\n" * rows).encode(encoding)).labels().names == [word]


def test_a_workbook_keeps_the_noughts_that_it_shows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "labels"])
    book.active.append([12, 7])
    book.active["A2"].number_format, book.active["B2"].number_format = "00000", "000"
    book.save(tmp_path / "l.xlsx")
    assert from_table(read_table(tmp_path / "l.xlsx"), ["00012.jpg", "12.jpg"]).said == {
        "00012.jpg": {"007": YES}
    }


def test_labels_are_limited():
    annotations = Annotations("l.csv", {"a.jpg": dict.fromkeys(map(str, range(MAX_LABELS)), YES)})
    assert len(annotations.labels().names) == MAX_LABELS
    annotations.say("b.jpg", "one more")
    with pytest.raises(TagloomError, match=r"20,001 different labels.*captions"):
        annotations.labels()
