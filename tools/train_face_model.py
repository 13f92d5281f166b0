"""Rebuild the bundled face model: python tools/train_face_model.py MUCT_FOLDER

The folder has `index.csv` with each image's split, subject, Viola-Jones box and points. Only the training subjects
are used, so that the others can test the model.
"""

import csv
import sys
from pathlib import Path

import activeshape as asm


def main(folder: Path) -> None:
    index = folder / "index.csv"
    with index.open(newline="") as file:
        training = [row["split"] == "train" for row in csv.DictReader(file)]
    model = asm.train(asm.read_dataset(index, scheme="muct76").subset(training))
    model.save(Path(asm.__file__).with_name("models") / "face.asm")
    print(f"{model}: held-out error {model.training.held_out_error:.2f} px")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
