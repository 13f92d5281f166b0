"""One object with the points tip (10, 6) and base (30, 15), on a.png of 40 x 30, as other programs write it."""

import json

import numpy as np

SHAPE = [[10, 6], [30, 15]]
YOLO_ROWS = "0 0.5 0.5 0.9 0.9 0.25 0.2 2 0.75 0.5 1\n"
YOLO_INDEX = "train: ../train/images\nval: ../valid/images\nkpt_shape: [2, 3]\nflip_idx: [0, 1]\nnames: ['fish']\n"
STEREOMORPH = """<shapes type=list>
\t<scaling.units type=vector names=FALSE length=1 as.numeric=FALSE >mm</scaling.units>
\t<scaling type=vector names=FALSE length=1 as.numeric=TRUE >0.5</scaling>
\t<landmarks.pixel type=matrix rownames=TRUE colnames=FALSE nrow=2 ncol=2 as.numeric=TRUE >
\t\ttip\t10\t6
\t\tbase\t30\t15
\t</landmarks.pixel>
\t<landmarks.scaled type=matrix rownames=TRUE colnames=FALSE nrow=2 ncol=2 as.numeric=TRUE >
\t\ttip\t5\t-3
\t\tbase\t15\t-7.5
\t</landmarks.scaled>
\t<curves.pixel type=list>
\t\t<back type=matrix rownames=FALSE colnames=FALSE nrow=2 ncol=2 as.numeric=TRUE >
\t\t\t10\t6
\t\t\t11\t6
\t\t</back>
\t</curves.pixel>
</shapes>
"""
SKELETON_LABELS = """<labels><label><name>fish</name><type>skeleton</type>
<svg>&lt;line data-type="edge" data-node-from="1" data-node-to="2"&gt;&lt;/line&gt;</svg></label>
<label><name>tip</name><parent>fish</parent></label><label><name>base</name><parent>fish</parent></label></labels>"""
SKELETON_POINTS = '<points label="base" outside="0" points="30.0,15.0"/><points label="tip" points="10.00,6.00"/>'


def cvat(content, meta=""):
    start = '<?xml version="1.0" encoding="utf-8"?>\n<annotations><version>1.1</version>'
    return f"{start}<meta><task>{meta}</task></meta>{content}</annotations>"


def cvat_image(content, name="a.png"):
    return f'<image id="0" name="{name}" width="40" height="30">{content}</image>'


def markups(points, system="LPS", z=0):
    points = [{"label": f"F-{n}", "position": [x, y, z]} for n, (x, y) in enumerate(points, 1)]
    return json.dumps({"markups": [{"type": "Fiducial", "coordinateSystem": system, "controlPoints": points}]})


def key_point(label, x, y, **more):
    value = {"x": x / 0.4, "y": y / 0.3, "width": 1, "keypointlabels": [label]}
    return {"original_width": 40, "original_height": 30, "type": "keypointlabels", "value": value, **more}


def task(*regions, image="/data/upload/1/0a1b2c3d-a.png", **more):
    return {"id": 1, "annotations": [{"result": list(regions)}], "data": {"image": image}, **more}


POINTS = key_point("1 tip", 10, 6), key_point("2 base", 30, 15)
MINIMAL = {"image": "s3://bucket/a.png?key=1", "id": 1, "kp": [point | point["value"] for point in POINTS]}
SAMPLES = {
    "cvat skeleton": (
        "a.xml",
        cvat(cvat_image(f'<skeleton label="fish">{SKELETON_POINTS}</skeleton>'), SKELETON_LABELS),
    ),
    "cvat set": ("a.xml", cvat(cvat_image('<points label="fish" points="10,6;30,15"/>'))),
    "cvat points": ("a.xml", cvat(cvat_image('<points label="b" points="30,15"/><points label="a" points="10,6"/>'))),
    "labelstudio": ("a.json", json.dumps([task(*POINTS)])),
    "labelstudio task": ("a.json", json.dumps(task(*POINTS, image="/data/local-files/?d=Users%5Cme%5Ca.png"))),
    "labelstudio minimal": ("a.json", json.dumps([MINIMAL])),
    "yolo index": ("data.yaml", YOLO_INDEX),
    "stereomorph scaled": ("a.txt", STEREOMORPH[: STEREOMORPH.index("\t<curves")] + "</shapes>\n"),
    "imagej results": ("a.csv", " ,Area,Mean,Min,Max,X,Y\n1,0,9,9,9,10.000,6.000\n2,0,9,9,9,30.000,15.000\n"),
    "imagej tabs": ("a.xls", " \tLabel\tX\tY\tSlice\r\n1\ta.png:0012\t10\t6\t1\r\n2\ta.png:0012\t30\t15\t1\r\n"),
    "imagej with more": ("a.csv", "Y,X,,checked\n-,-,,\n6,10,1,yes\n15,30,2,\nsee notes\n"),
    "imagej remarks": ("a.csv", " ,Label,X,Y,Remarks\n1,a.png,10,6,checked\n2,a.png,30,15,checked\n"),
    "imagej reordered": ("a.csv", "Remarks,Y,X,Label\nchecked,6,10,a.png\nchecked,15,30,a.png\n"),
    "slicer": ("a.mrk.json", markups(SHAPE)),
    "slicer in RAS": ("a.mrk.json", markups([(-x, -y) for x, y in SHAPE], "RAS")),
    "imagej spreadsheet": ("a.csv", "\ufeffFish 1;\n;\nx;y\n10,0;6\n\n30;15,0\n"),
}


def sleap_file(path, video, frames=(0,), embed=False):
    """A person's instance on each frame, moved right by the frame's number, and a prediction on the last."""
    import sleap_io

    skeleton = sleap_io.Skeleton(["tip", "base"], edges=[("tip", "base")])
    source = sleap_io.Video([str(path.parent / video)] if video.endswith(".png") else str(path.parent / video))
    labelled = []
    for frame in frames:
        instance = sleap_io.Instance.from_numpy(np.add(SHAPE, (frame, 0.0)), skeleton)
        labelled.append(sleap_io.LabeledFrame(source, frame, [instance]))
    labelled[-1].instances.append(sleap_io.PredictedInstance.from_numpy(np.ones((2, 2)), skeleton, score=0.5))
    sleap_io.Labels(labelled).save(str(path), embed=embed, verbose=False)
    return path
