"""Run a notebook in its own directory, as Jupyter does; save its table and print its number of figures."""

import sys
from pathlib import Path

import nbclient
import nbformat

path = Path(sys.argv[1])
notebook = nbformat.read(path, as_version=4)
nbformat.validate(notebook)
notebook.cells.append(nbformat.v4.new_code_cell("table.to_csv('table.csv', index=False)"))
nbclient.execute(notebook, cwd=str(path.parent))
outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
print(sum("image/png" in output.get("data", {}) for output in outputs))
