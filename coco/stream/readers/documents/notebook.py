"""A Jupyter notebook's markdown cells."""

from coco.errors import RecordError
from coco.stream.codec import decode


def notebook_text(source: str) -> str:
    notebook = decode(source.encode())
    sheets = notebook.get("worksheets", [notebook])  # until version 4 of the format
    try:
        cells = [cell for sheet in sheets for cell in sheet["cells"] if cell["cell_type"] in ("markdown", "heading")]
        texts = ["".join(cell["source"]).strip("\r\n") for cell in cells]  # a string, or a list of lines
    except (KeyError, TypeError):
        raise RecordError("not a Jupyter notebook. For records, use --input-format json.") from None
    if not any(map(str.strip, texts)):
        raise RecordError("the notebook has no text in markdown cells.")
    return "\n\n".join(filter(str.strip, texts))
