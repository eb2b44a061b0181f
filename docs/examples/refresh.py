"""Run the manual's examples, and renew the pictures and the printed output that its pages show.

With no arguments it does every page. Otherwise name some, such as `gallery.md`.
"""

import contextlib
import io
import os
import re
import runpy
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

DOCS = Path(__file__).resolve().parents[1]
#: A block of Python, and the block of text that shows what it prints, if one follows.
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(\n```text\n.*?^```\n)?", re.M | re.S)


def refresh(page: Path) -> None:
    names = {"__name__": "manual"}

    def run(example: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(example[1], names)
        printed = "".join(f"{line.rstrip()}\n" for line in output.getvalue().splitlines())
        return f"```python\n{example[1]}```\n" + f"\n```text\n{printed}```\n" * bool(example[2])

    text = page.read_text("utf-8")
    if "](pictures/" in text or "```\n\n```text\n" in text:
        page.write_text(EXAMPLE.sub(run, text), "utf-8")


def main() -> None:
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for page in [DOCS / name for name in sys.argv[1:]] or sorted(DOCS.glob("*.md")):
            refresh(page)
            plt.close("all")
        runpy.run_path(str(DOCS / "examples/wine.py"))
        for picture in Path().glob("*.png"):
            # A palette makes the file a third of the size.
            small = Image.open(picture).convert("RGB").quantize(255, Image.Quantize.FASTOCTREE)
            small.save(DOCS / "pictures" / picture.name, optimize=True)
        os.chdir(DOCS)


if __name__ == "__main__":
    main()
