import csv

import numpy as np
import pytest

import activeshape as asm
from activeshape.formats import results
from activeshape.formats.tables.cells import csv_row

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")

EXPECTED = [[[1.5, 2], [1234.25, -4]], [[5, 6.75], [np.nan, np.nan]]]
TABLES = {
    "plain": "image,x0,y0,x1,y1\né.png,1.5,2,1234.25,-4\nb.png,5,6.75,,\n",
    "semicolons": "image;x0;y0;x1;y1\né.png;1,5;2;1234,25;-4\nb.png;5;6,75;;\n",
    "thousands": "image;x0;y0;x1;y1\né.png;1,5;2;1.234,25;\u22124\nb.png;5;6,75;;\n",
    "quoted commas": 'image,x0,y0,x1,y1\né.png,"1,5",2,"1234,25",-4\nb.png,5,"6,75",,\n',
    "quoted thousands": '"image","x0","y0","x1","y1"\n"é.png","1.5","2","1,234.25","-4"\n"b.png","5","6.75","",""\n',
    "Excel": "\ufeffsep=;\r\nWings, 2024;;;;\r\n;;;;\r\nIMAGE;X1;Y1;X2;Y2\r\n"
    "é.png;1,5;2;1234,25;-4\r\n;;;;\r\nb.png;5;6,75;;",
    "old Mac": "image,x0,y0,x1,y1\ré.png,1.5,2,1234.25,-4\rb.png,5,6.75,,\r",
    "tabs": "File name\ttip x (px)\ttip y (px)\tbase x (px)\tbase y (px)\n"
    "é.png\t1.5\t2\t1234.25\t-4\nb.png\t5\t6.75\tNA\tNA\n",
    "all x first": "x_a,x_b,y_a,y_b,Path\n1.5,1234.25,2,-4,é.png\n5,nan,6.75,nan,b.png\n",
    "padded": "image , tipX , tipY , baseX , baseY\né.png , 1.5 , 2 , 1234.25 , -4\nb.png , 5 , 6.75 , , \n\n",
    "pandas index": ',photo,a.x,a.y,b.x,b.y,note\n0,é.png,1.5,2,1234.25,-4,"two\nlines"\n1,b.png,5,6.75,,,\n',
    "R row names": '"x1" "y1" "x2" "y2"\n"é.png" 1.5 2 1234.25 -4\n"b.png" 5 6.75 NA NA\n',
    "no header": "é.png,1.5,2,1234.25,-4\nb.png,5,6.75,,\n",
    "two files joined": "image,x0,y0,x1,y1\né.png,1.5,2,1234.25,-4\nimage,x0,y0,x1,y1\nb.png,5,6.75,,\nchecked\n",
    "sorted as text": "image,x10,x9,y10,y9\né.png,1234.25,1.5,-4,2\nb.png,,5,,6.75\nTotal,1234.25,6.5,-4,8.75\n",
    "a row a point": "image,landmark,x,y\né.png,10,1234.25,-4\nb.png,9,5,6.75\né.png,9,1.5,2\n",
    "decomposed accent": "image,x0,y0,x1,y1\ne\u0301.png,1.5,2,1234.25,-4\nb,5,6.75,,\n",
    "DeepLabCut": "scorer;s;s;s;s\nbodyparts;a;a;b;b\ncoords;x;y;x;y\né.png;1,5;2;1234,25;-4\nb.png;5;6,75;;\n",
}


@pytest.mark.parametrize("style", TABLES)
def test_tables_as_people_save_them(put, style):
    images = put("é.png"), put("b.png")
    dataset = asm.read_dataset(put("table.csv", TABLES[style]))
    np.testing.assert_equal(dataset.shapes, EXPECTED)
    assert dataset.sources == images


def test_subjects_boxes_and_splits(put):
    path = put(
        "index.csv", "image,split,subject,left,top,width,height,x0,y0\na,train,01,1,2,3,4,5,6\nb,test,02,,,,,7,8\n"
    )
    dataset = asm.read_dataset(path)
    assert (dataset.groups, dataset.scheme) == (("01", "02"), asm.Scheme.numbered(1))
    np.testing.assert_equal(dataset.boxes, [[1, 2, 3, 4], [np.nan] * 4])
    assert asm.read_dataset(path, only="test").shapes.tolist() == [[[7, 8]]]
    with pytest.raises(asm.ActiveShapeError, match="'val' in it, found test, train"):
        asm.read_dataset(path, only="val")


def test_headings_are_matched_to_a_scheme_by_name(put):
    path = put("a.csv", "image,NOSE TIP X,NOSE TIP Y,Chin_x,chin_Y\na.png,1,2,3,4\n")
    assert asm.read_dataset(path, scheme=asm.Scheme(names=("chin", "nose_tip"))).shapes.tolist() == [[[3, 4], [1, 2]]]
    with pytest.raises(asm.ActiveShapeError, match="found 'NOSE TIP'"):
        asm.read_dataset(path, scheme=asm.Scheme(names=("chin", "brow")))


def test_box_columns_are_not_a_point(put):
    dataset = asm.read_dataset(put("a.csv", "image,bbox_x,bbox_y,bbox_w,bbox_h,tip_x,tip_y\na.png,1,2,3,4,5,6\n"))
    assert (dataset.scheme.names, dataset.boxes.tolist()) == (("tip",), [[1, 2, 3, 4]])


def test_a_long_table_is_the_same_on_both_sides_of_an_irregular_row(put):
    rows = [f"{n}.png,{n},{n}.5,{'' if n % 7 else n},{n}" for n in range(900)]
    rows[300], rows[700] = '"30,0.png",300,300.5,NA,NA', '"70\n0.png",700,700.5,700,700'
    dataset = asm.read_dataset(put("a.csv", text := "\n".join(["image,x0,y0,x1,y1", *rows])))
    np.testing.assert_equal(dataset.shapes, [[[n, n + 0.5], [np.nan if n % 7 else n] * 2] for n in range(900)])
    assert [dataset.sources[n].name for n in (299, 300, 700, 899)] == ["299.png", "30,0.png", "70\n0.png", "899.png"]
    with pytest.raises(asm.ActiveShapeError, match=r"line 803: .*'8oo'"):
        asm.read_dataset(put("a.csv", text.replace("png,800,", "png,8oo,")))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,x0,y0,x1,y1\na.png,1,2,3,4\nb.png,1,2,3\n", "line 3: expected 5 cells .* found 4"),
        ("image,x0,y0\na.png,1,5,2,5\n", "line 2: expected 3 cells .* found 5"),
        ("image,x0,y0\na.png,1,two\n", "line 2: expected a number .* 'two'"),
        ("image,x0,y0,x1\na.png,1,2,3\n", "'x1' alone"),
        ("image,x0,y0,x0,y0\na.png,1,2,3,4\n", "twice"),
        ("image,x0,y0,z0\na.png,1,2,3\n", "3-D"),
        ('image,x0,y0\na.png,"1,234",2\n', "cannot tell whether '1,234'"),
        ("image;x0;y0\na.png;1.234;2\n", "cannot tell whether '1.234'"),
        ("image;x0;y0\na.png;1,5;2.5\n", "such as 12,5, found '2.5'"),
        ("image,age\na.png,3\n", "expected a header with columns such as"),
        ("image,x0,y0\n", "expected landmarks, found none"),
        ("image,x0,y0\na.png,1e99,2\n", "within"),
    ],
)
def test_a_doubtful_table_is_refused(put, text, cause):
    with pytest.raises(asm.ActiveShapeError, match=rf"a\.csv.*{cause}"):
        asm.read_dataset(put("a.csv", text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_not_guessed(put, encoding):
    path = put("a.csv", TABLES["plain"].encode(encoding))
    with pytest.raises(asm.ActiveShapeError, match=r"expected UTF-8 .*--encoding"):
        asm.read_dataset(path)
    assert asm.read_dataset(path, encoding=encoding).sources[0].name == "é.png"


@pytest.mark.parametrize("name", ["csv", "plain", "deeplabcut", "muct"])
def test_no_written_name_is_a_formula(put, tmp_path, name):
    words = ["=a", "+b", "-c", "@d", "e;=f"]
    scheme = asm.Scheme(names=tuple(words))
    dataset = asm.Dataset.from_arrays(
        [put(f"{w}.png") for w in words], np.ones((5, 5, 2)), None, scheme, words, ids=words
    )
    asm.write_dataset(dataset, path := tmp_path / "out.csv", name)
    assert not [
        cell for row in csv.reader(path.read_text().splitlines()) for cell in row if cell.startswith(tuple("=+-@"))
    ]
    assert asm.read_dataset(path).sources == dataset.sources


def test_only_good_fits_are_labels(put):
    scheme = asm.Scheme(names=("tip",))
    good = asm.Fit(np.array([[1.25, 2.5]]), np.array([0.9]), 0.99, True, "", scheme)
    bad = asm.Fit(np.array([[9.0, 9.0]]), np.array([0.1]), 0.01, False, "weak, and off the image", scheme)
    rows = [csv_row(*results.header(scheme)), results.fit_row("a.png", good), results.fit_row("a.png", bad, number=1)]
    text = "".join([*rows, results.empty_row("b.png", scheme, 0, "nothing found")])
    assert text.startswith("image,frame,object,ok,score,tip_x,tip_y,tip_confidence,reason\na.png,0,0,true,0.990,1.250,")
    for saved in text, text.replace("true", "TRUE").replace("false", "FALSE"):
        with pytest.warns(asm.ActiveShapeWarning, match="not ok: 2"):
            assert asm.read_dataset(put("out.csv", saved)).shapes.tolist() == [[[1.25, 2.5]]]


def test_muct_rows(put):
    image = put("jpg/i007qa-fn.jpg")
    header = "name,tag," + ",".join(f"x{i:02},y{i:02}" for i in range(76))
    for point in "200,330", "-40,-10":  # muct76-opencv.csv, and muct76.csv
        rows = [f"{name},0000,0,0" + f",{point}" * 75 for name in ("i007qa-fn", "ir007qa-fn")]
        dataset = asm.read_dataset(put("muct.csv", "\n".join([header, *rows])))
        assert (dataset.sources, dataset.groups, dataset.scheme.name) == ((image,), ("007",), "muct76")
        np.testing.assert_equal(dataset.shapes[0, :2], [[np.nan, np.nan], [200, 330]])


def test_a_deeplabcut_project_with_individuals(put, tmp_path):
    header = "scorer,,,s,s,s,s,s,s,s,s\nindividuals,,,m1,m1,m1,m2,m2,m2,single,single\n"
    header += "bodyparts,,,paw,paw,paw,paw,paw,paw,lever,lever\ncoords,,,x,y,likelihood,x,y,likelihood,x,y\n"
    put("labeled-data/v1/CollectedData_s.csv", header + "labeled-data,v1,img1.png,1,2,0.9,3,4,0.8,9,9\n")
    put("labeled-data/v2/CollectedData_s.csv", header + "labeled-data,v2,img1.png,,,,5,6,1,9,9\n")
    put("labeled-data/v2/machinelabels-iter0.csv", header + "labeled-data,v2,img1.png,7,7,1,7,7,1,9,9\n")
    first, second = put("labeled-data/v1/img1.png"), put("labeled-data/v2/img1.png")
    dataset = asm.read_dataset(tmp_path)
    assert (dataset.sources, dataset.shapes.tolist()) == ((first, first, second), [[[1, 2]], [[3, 4]], [[5, 6]]])
