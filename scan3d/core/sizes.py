"""The widths of figures, which the command line must know without loading what draws them."""

FIGURE_SIZE = 2160  # pixels: a journal's two columns, at 300 dots an inch
FIGURE_SIZES = (300, 8000)
NOTEBOOK_SIZE = 1100
